package audit

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"bailey/packages/api"
)

// An edge is all of a Merkle tree that is needed to grow it: the root of one
// full subtree for each bit that is set in its size.
type edge struct {
	n     int64
	roots [63]tlog.Hash
}

// add appends a leaf, and to stored the hashes that tlog would store for it.
func (t *edge) add(stored []byte, r *record) []byte {
	h, level := tlog.RecordHash(r[:]), 0
	for stored = append(stored, h[:]...); t.n>>level&1 == 1; level++ {
		h = tlog.NodeHash(t.roots[level], h)
		stored = append(stored, h[:]...)
	}
	t.roots[level] = h
	t.n++
	return stored
}

// ReadHashes serves the hashes that tlog.TreeHash needs for the whole tree.
func (t *edge) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, index := range indexes {
		level, _ := tlog.SplitStoredHashIndex(index)
		hashes = append(hashes, t.roots[level])
	}
	return hashes, nil
}

func (t *edge) tree() tlog.Tree {
	root, _ := tlog.TreeHash(t.n, t) // only ReadHashes could fail
	return tlog.Tree{N: t.n, Hash: root}
}

// loadEdge reads the edge of the tree of n records.
func loadEdge(n int64, stored tlog.HashReader) (edge, error) {
	t := edge{n: n}
	for rest := uint64(n); rest != 0; rest &= rest - 1 {
		level := bits.TrailingZeros64(rest)
		hashes, err := stored.ReadHashes([]int64{tlog.StoredHashIndex(level, n>>level-1)})
		if err != nil {
			return t, err
		}
		t.roots[level] = hashes[0]
	}
	return t, nil
}

// version covers the checkpoint, the records, their details and an export.
const (
	version        = 1
	checkpointText = "bailey-audit-v%d\n%d\n%s\n"
)

var errNewer = errors.New("the audit log was written by a newer Bailey: update this one")

func sign(tree tlog.Tree, signer note.Signer) (string, error) {
	signed, err := note.Sign(&note.Note{Text: fmt.Sprintf(checkpointText, version, tree.N, tree.Hash)}, signer)
	return string(signed), err
}

// openHead checks the signature of a head and returns its tree.
func openHead(head api.AuditHead) (tree tlog.Tree, err error) {
	verifier, err := note.NewVerifier(head.Key)
	if err != nil {
		return tree, fmt.Errorf("the audit log's key cannot be read: %w", err)
	}
	signed, err := note.Open([]byte(head.Checkpoint), note.VerifierList(verifier))
	if err != nil {
		return tree, fmt.Errorf("the audit log's checkpoint is not signed by its key: %w", err)
	}
	var v int
	var root string
	_, err = fmt.Fscanf(strings.NewReader(signed.Text), checkpointText, &v, &tree.N, &root)
	if v > version {
		return tree, errNewer
	}
	if err != nil || tree.N < 0 {
		return tree, errors.New("the audit log's checkpoint is malformed")
	}
	tree.Hash, err = tlog.ParseHash(root)
	return tree, err
}
