package audit

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/mod/sumdb/tlog"

	"bailey/packages/api"
)

// scan visits the records from one index up to another, or as many as the
// files hold. The record and its details are good only during the visit.
func (f *files) scan(from, to int64, visit func(int64, *record, []byte) error) error {
	records := bufio.NewReader(io.NewSectionReader(f.records, from*recordSize, (to-from)*recordSize))
	var r record
	var details []byte
	for index := from; index < to; index++ {
		if _, err := io.ReadFull(records, r[:]); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			break
		} else if err != nil {
			return err
		}
		details = append(details[:0], make([]byte, min(r.length(), maxDetails))...)
		n, err := f.details.ReadAt(details, max(r.offset(), 0))
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if err := visit(index, &r, details[:n]); err != nil {
			return err
		}
	}
	return nil
}

// Tail visits the last n entries, oldest first. A payload is good only during its visit.
func (l *Log) Tail(n int64, visit func(*Entry) error) error {
	end, _, _ := l.flush() // a failed log can still be read
	return l.scan(end-min(max(n, 0), end), end, func(index int64, r *record, details []byte) error {
		return visit(r.entry(index, details))
	})
}

// Get returns the committed entry of that index. One that is not there is Gone.
func (l *Log) Get(index int64) (*Entry, error) {
	e := &Entry{Gone: true}
	err := l.scan(index, index+1, func(_ int64, r *record, details []byte) error {
		e = r.entry(index, bytes.Clone(details))
		return nil
	})
	return e, err
}

// Prove returns the head, with the proof that the log of n records is its start.
func (l *Log) Prove(n int64) (p api.AuditProof, err error) {
	var end int64
	end, p.AuditHead, _ = l.flush() // a failed log can still be read
	if 0 < n && n <= end {
		if p.Proof, err = tlog.ProveTree(end, n, l.files); err != nil {
			err = fmt.Errorf("the audit log is damaged (%w): run `bailey audit verify`", err)
		}
	}
	return p, err
}

// exportHead is the first line of an export.
type exportHead struct {
	Version int `json:"version"`
	api.AuditHead
}

// Export writes the head as a line of JSON, and then a line for each record:
// its raw bytes and those of its details, in base64, with a space between.
func (l *Log) Export(to io.Writer) error {
	l.erasing.RLock()
	defer l.erasing.RUnlock()
	end, head, _ := l.flush() // a failed log can still be read
	w := bufio.NewWriterSize(to, 64<<10)
	if err := json.NewEncoder(w).Encode(exportHead{version, head}); err != nil {
		return err
	}
	var line []byte
	err := l.scan(0, end, func(_ int64, r *record, details []byte) error {
		if erased(details) {
			clear(details) // a power cut may have interrupted the erasure
		}
		line = append(base64.StdEncoding.AppendEncode(line[:0], r[:]), ' ')
		line = append(base64.StdEncoding.AppendEncode(line, details), '\n')
		_, err := w.Write(line)
		return err
	})
	return errors.Join(err, w.Flush())
}
