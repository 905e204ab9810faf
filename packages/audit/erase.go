package audit

import (
	"bytes"
	"errors"

	"bailey/packages/action"
)

// eraseBatch bounds the memory of an erasure.
const eraseBatch = 8192

// A span is where one record's details are.
type span struct{ offset, length int64 }

// Erase overwrites in place the details of every entry that matches, and
// returns how many did. With dryRun it only counts them.
func (l *Log) Erase(match func(*Entry) bool, dryRun bool) (count int, err error) {
	l.erasing.Lock()
	defer l.erasing.Unlock()
	end, _, err := l.flush()
	if err != nil {
		return 0, err
	}
	var found []span
	err = l.scan(0, end, func(index int64, r *record, details []byte) error {
		switch {
		case erased(details) && !dryRun && len(bytes.TrimLeft(details, "\x00")) > 0:
			return l.zero(r.offset(), int64(len(details))) // a power cut interrupted the last erasure
		case len(details) == 0 || erased(details) || !match(r.entry(index, details)):
			return nil
		}
		if count++; !dryRun {
			found = append(found, span{r.offset(), int64(len(details))})
		}
		if len(found) < eraseBatch {
			return nil
		}
		defer func() { found = found[:0] }()
		return l.wipe(found)
	})
	return count, errors.Join(err, l.wipe(found), l.details.Sync())
}

// wipe records the erasure, so that it can be told from tampering. The salts
// go first: wherever the power is cut, details are whole or count as erased.
func (l *Log) wipe(spans []span) error {
	if len(spans) == 0 {
		return nil
	}
	if _, err := l.Commit(&Entry{Event: Erased, By: "owner", Action: action.Action{Size: int64(len(spans))}}); err != nil {
		return err
	}
	for _, limit := range []int64{saltSize, maxDetails} {
		for _, s := range spans {
			if err := l.zero(s.offset, min(s.length, limit)); err != nil {
				return err
			}
		}
		if err := l.details.Sync(); err != nil {
			return err
		}
	}
	return nil
}
