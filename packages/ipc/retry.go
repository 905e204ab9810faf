package ipc

import (
	"context"
	"time"
)

// retries gives a service about half a minute of pauses to come back.
const retries = 20

// Retry repeats f while it fails with Unavailable. Use it only for a call that
// does no harm when it is made twice.
func Retry[Out any](ctx context.Context, f func() (Out, error)) (Out, error) {
	for try := 1; ; try++ {
		out, err := f()
		if Code(err) != Unavailable || try == retries {
			return out, err
		}
		select {
		case <-ctx.Done():
			return out, context.Cause(ctx)
		case <-time.After(time.Duration(try) * 150 * time.Millisecond):
		}
	}
}
