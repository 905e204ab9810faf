package model

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"bailey/packages/llm"
)

const (
	maxWaits   = 5
	maxWait    = 3 * time.Minute
	callLimit  = time.Hour
	leastReply = 256 // tokens; an answer with less room is not worth its prompt
)

// A call is one request to the provider, with all its tries.
type call struct {
	*service
	provider *provider
	emit     func(llm.Event) error
	trial    bool   // the owner is trying a setting: no waiting, and no cap
	loop     string // of background work
	waits    int
}

// metered runs try with prompt tokens and up to reply more set aside, and
// then counts what it used. try is told how long a reply the cap allows.
func (c *call) metered(ctx context.Context, prompt, reply int, try func(ctx context.Context, reply int) (llm.Usage, error)) error {
	if c.trial {
		_, err := try(ctx, reply)
		return err
	}
	h, err := c.meter.reserve(ctx, c.loop, prompt+min(reply, leastReply), prompt+reply)
	if err != nil {
		return err
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	used, err := try(ctx, h.tokens-prompt)
	if r, refused := errors.AsType[*refusal](err); refused && !r.late || err != nil && !connected.Load() {
		used = llm.Usage{}
	}
	c.meter.settle(h, used)
	return err
}

// wait returns nil once it is time to try again after err, or else what to tell the caller.
func (c *call) wait(ctx context.Context, err error) error {
	r, ok := errors.AsType[*refusal](err)
	if !ok {
		return err
	}
	if !r.passing() || c.trial || c.waits == maxWaits || r.after > maxWait {
		return r.explain()
	}
	delay := max(r.after, c.backoff<<c.waits)
	c.waits++
	if c.waits == 1 || r.after > 0 {
		notice := fmt.Sprintf("The model's provider is busy. Trying again in %v.", max(delay.Round(time.Second), time.Second))
		if err := c.emit(llm.Event{Notice: notice}); err != nil {
			return err
		}
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
