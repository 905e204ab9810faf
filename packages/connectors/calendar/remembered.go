package calendar

import (
	"sync"
	"time"
)

// A remembered value is read again once it is older than its reader accepts.
type remembered[T any] struct {
	mu    sync.Mutex
	value T
	read  time.Time
}

// get returns the last good value even with an error. ever says whether there is one.
func (r *remembered[T]) get(maxAge time.Duration, read func() (T, error)) (value T, ever bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.read.IsZero() || time.Since(r.read) > maxAge {
		if value, err = read(); err == nil {
			r.value, r.read = value, time.Now()
		}
	}
	return r.value, !r.read.IsZero(), err
}
