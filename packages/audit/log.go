// Package audit is Sentinel's append-only log: a Merkle tree of records with a
// signed checkpoint. What anyone wrote is kept apart from the records, behind
// salted hashes, so that it can be erased while the log still verifies.
package audit

import (
	crand "crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"bailey/packages/api"
)

const (
	// pace is the least time between two commits for which nobody waits.
	pace = 100 * time.Millisecond
	// maxBacklog bounds the bytes that wait for a commit. Past it, Add blocks.
	maxBacklog = 2 << 20
)

// A Log is an open audit log. After one failure it takes no more records.
type Log struct {
	*files
	wake    chan struct{} // there is something to commit
	hurry   chan struct{} // and somebody waits for it
	stopped chan struct{}
	erasing sync.RWMutex // keeps an export from seeing half an erasure

	mu        sync.Mutex
	progress  sync.Cond // a batch was taken or committed, or the log failed
	pending   batch
	next, end int64 // the next record's index, and where its details go
	committed int64 // records on disk
	head      api.AuditHead
	err       error
}

// A batch is records on their way to disk, not yet salted or hashed.
type batch struct {
	records, details, hashes []byte
}

// Add appends e, and returns without waiting for the disk.
func (l *Log) Add(e *Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.append(e)
}

// Commit appends e, and returns its index once it is on disk.
func (l *Log) Commit(e *Entry) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.append(e); err != nil {
		return 0, err
	}
	index := l.next - 1
	return index, l.await(l.next)
}

// flush commits what was added so far. It returns the log as it is on disk,
// also if that failed: a failed log can still be read.
func (l *Log) flush() (int64, api.AuditHead, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.await(l.next)
	return l.committed, l.head, err
}

// Fail makes the log refuse every further record, and so Sentinel every action.
func (l *Log) Fail(cause error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.err = fmt.Errorf("nothing may run, because Sentinel cannot keep its records (%w): see `bailey doctor`, then `bailey restart`", cause)
	}
	l.progress.Broadcast()
	return l.err
}

// Close commits what was added, and closes the files.
func (l *Log) Close() error {
	_, _, err := l.flush()
	_ = l.Fail(errors.New("the log is closed")) // returns what it was given
	signal(l.wake)
	signal(l.hurry)
	<-l.stopped
	return errors.Join(err, l.close())
}

// append needs l.mu.
func (l *Log) append(e *Entry) error {
	for l.err == nil && len(l.pending.records)+len(l.pending.details) > maxBacklog {
		signal(l.hurry)
		l.progress.Wait()
	}
	if l.err != nil {
		return l.err
	}
	b, start := &l.pending, len(l.pending.details)
	if e.Event != Erased && e.Event != Damaged { // these two must outlive every erasure
		b.details = appendDetails(b.details, e)
	}
	length := len(b.details) - start
	if length > maxDetails {
		b.details = b.details[:start]
		return fmt.Errorf("a record of %d bytes is too large for the audit log", length)
	}
	if len(b.records) == 0 {
		signal(l.wake)
	}
	r := newRecord(e, l.end, length)
	b.records = append(b.records, r[:]...)
	l.next, l.end = l.next+1, l.end+int64(length)
	return nil
}

// await waits until n records are on disk. It needs l.mu.
func (l *Log) await(n int64) error {
	if l.committed < n {
		signal(l.hurry)
	}
	for l.committed < n {
		if l.err != nil {
			return l.err
		}
		l.progress.Wait()
	}
	return nil
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// run commits batch after batch, so that all who wait share one trip to the disk.
func (l *Log) run(tree edge) {
	defer close(l.stopped)
	var seed [32]byte
	_, _ = crand.Read(seed[:]) // never fails
	salts := rand.NewChaCha8(seed)
	var b batch
	for range l.wake {
		l.mu.Lock()
		b, l.pending = l.pending, batch{b.records[:0], b.details[:0], b.hashes[:0]}
		failed := l.err != nil
		l.progress.Broadcast()
		l.mu.Unlock()
		if failed {
			return
		}
		if err := l.commit(&b, &tree, salts); err != nil {
			_ = l.Fail(err) // those who wait report it
			return
		}
		select {
		case <-l.hurry:
		case <-time.After(pace):
		}
	}
}

// commit salts and hashes a batch, and writes it and then its checkpoint.
func (l *Log) commit(b *batch, tree *edge, salts *rand.ChaCha8) error {
	first, details := tree.n, b.details
	for rest := b.records; len(rest) > 0; rest = rest[recordSize:] {
		r := (*record)(rest)
		own := details[:r.length()]
		_, _ = salts.Read(own[:min(saltSize, len(own))]) // never fails
		*(*[sha256.Size]byte)(r[atHash:]) = sha256.Sum256(own)
		b.hashes, details = tree.add(b.hashes, r), details[len(own):]
	}
	if err := l.write(b, first); err != nil {
		return err
	}
	head, err := l.seal(tree.tree())
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.committed, l.head = tree.n, head
	l.progress.Broadcast()
	return nil
}
