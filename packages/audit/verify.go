package audit

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/mod/sumdb/tlog"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

// ErrRewritten means that a log does not continue the checkpoint that its owner kept.
var ErrRewritten = errors.New("the audit log does not continue the one that this computer last saw")

// A Report describes an export in which every record matches the checkpoint.
type Report struct {
	Head    api.AuditHead `json:"head"`
	Records int64         `json:"records"`
	Erased  int64         `json:"erased"`            // records whose details the owner had erased
	Behind  int64         `json:"behind,omitempty"`  // how many records more the kept checkpoint has
	Damaged []int64       `json:"damaged,omitempty"` // records since the kept checkpoint in which Sentinel reports damage
}

// Verify checks an export from its raw records, in constant memory. The log
// must continue kept, a head that was seen earlier, unless that is the zero head.
func Verify(export io.Reader, kept api.AuditHead) (Report, error) {
	lines := bufio.NewScanner(export)
	lines.Buffer(nil, 2*maxDetails)
	var head exportHead
	if !lines.Scan() || json.Unmarshal(lines.Bytes(), &head) != nil || head.Version < 1 {
		return Report{}, errors.Join(errors.New("this is not an audit log from `bailey audit export`"), lines.Err())
	} else if head.Version > version {
		return Report{}, errNewer
	}
	was, now, err := openHeads(kept, head.AuditHead)
	if err != nil {
		return Report{}, err
	}
	v := verifier{was: was, Report: Report{Head: head.AuditHead, Records: now.N, Behind: max(was.N-now.N, 0)}}
	for lines.Scan() {
		if err := v.add(lines.Bytes()); err != nil && lines.Err() == nil {
			return Report{}, fmt.Errorf("the audit log was tampered with: record %d %w", v.edge.n, err)
		}
	}
	if err := lines.Err(); err != nil {
		return Report{}, fmt.Errorf("read the audit log: %w", err)
	}
	return v.Report, v.finish(now)
}

// A verifier rebuilds the tree from an export.
type verifier struct {
	Report
	was       tlog.Tree
	continues bool // the first was.N records are those of was
	edge      edge
	announced int64 // erasures that records account for
	scratch   []byte
}

func (v *verifier) add(line []byte) error {
	left, right, _ := bytes.Cut(line, []byte(" "))
	raw, err := base64.StdEncoding.Strict().AppendDecode(v.scratch[:0], left)
	if err != nil || len(raw) != recordSize {
		return errors.New("is malformed")
	}
	raw, err = base64.StdEncoding.Strict().AppendDecode(raw, right)
	r, details := (*record)(raw), raw[recordSize:]
	switch {
	case err != nil || int64(len(details)) != r.length():
		return errors.New("has lost its details")
	case erased(details) && len(bytes.TrimLeft(details, "\x00")) == 0:
		v.Erased++
	case !r.commitsTo(details):
		return errors.New("does not match its details")
	case r.event() == Erased:
		v.announced += r.number(atSize)
	case r.event() == Damaged && v.edge.n >= v.was.N:
		v.Damaged = append(v.Damaged, v.edge.n)
	}
	if v.scratch = v.edge.add(raw, r); v.edge.n == v.was.N {
		v.continues = v.edge.tree() == v.was
	}
	return nil
}

func (v *verifier) finish(now tlog.Tree) error {
	switch {
	case v.edge.n != now.N:
		return fmt.Errorf("the audit log was tampered with: it has %d records, but %d were signed", v.edge.n, now.N)
	case v.edge.tree() != now:
		return errors.New("the audit log was tampered with: a record was changed or moved")
	case v.Erased > v.announced:
		return fmt.Errorf("the audit log was tampered with: %d records are blank, but the owner had only %d erased", v.Erased, v.announced)
	case v.was.N > 0 && v.Behind == 0 && !v.continues:
		return errForked
	}
	return nil
}

var errForked = fmt.Errorf("%w: its earlier records differ, as after an older copy of the disk was put back", ErrRewritten)

// Cut is the error for a live log that is so many records behind the kept checkpoint.
func Cut(behind int64) error {
	return fmt.Errorf("%w: its last %d records are missing, so it was cut or an older copy of the disk was put back", ErrRewritten, behind)
}

func openHeads(kept, head api.AuditHead) (was, now tlog.Tree, err error) {
	if now, err = openHead(head); err != nil || kept == (api.AuditHead{}) {
		return was, now, err
	}
	if head.Key != kept.Key {
		return was, now, fmt.Errorf("%w: it is signed with another key", ErrRewritten)
	}
	was, err = openHead(kept)
	return was, now, err
}

// Follow checks that the appliance's log continues kept, and returns the head
// to keep next. It reads a proof and no records, so it is quick at any size.
func Follow(ctx context.Context, c *ipc.Client, kept api.AuditHead) (api.AuditHead, error) {
	was, _ := openHead(kept) // openHeads reports a bad one
	p, err := api.AuditProve.Do(ctx, c, was.N)
	if err != nil {
		return kept, err
	}
	was, now, err := openHeads(kept, p.AuditHead)
	switch {
	case err != nil:
		return kept, err
	case now.N < was.N:
		return kept, Cut(was.N - now.N)
	case was.N > 0 && tlog.CheckTree(p.Proof, now.N, now.Hash, was.N, was.Hash) != nil:
		return kept, errForked
	}
	return p.AuditHead, nil
}
