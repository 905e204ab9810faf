package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"bailey/packages/connectors/account"
	"bailey/packages/llm"
)

const (
	defaultReply = 16 << 10 // tokens, reasoning included
	maxReply     = 128 << 10
)

// answer counts its tokens under a background loop, unless that is empty.
func (s *service) answer(ctx context.Context, loop string, req llm.Request, emit func(llm.Event) error) error {
	p, err := s.provider(ctx)
	if err != nil {
		return err
	}
	if err := check(req); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, callLimit, fmt.Errorf("the model did not finish within %v", callLimit))
	defer cancel()
	req.MaxTokens = min(cmp.Or(req.MaxTokens, defaultReply), maxReply, p.Context/4)
	c := &call{service: s, provider: p, emit: emit, loop: loop}
	d, err := c.chat(ctx, req)
	if err != nil {
		return p.Key.HideError(err)
	}
	for _, e := range d.ending(req) {
		if err := emit(e); err != nil {
			return err
		}
	}
	return nil
}

// chat returns a whole answer. It tries again only while none of one was passed on.
func (c *call) chat(ctx context.Context, req llm.Request) (*draft, error) {
	p := c.provider
	o := options{name: p.Name, source: p.source(), quirks: quirk(p.quirks.Load()), reply: req.MaxTokens}
	for {
		d := &draft{source: o.source, hider: account.Hider{Key: p.Key}, emit: c.emit}
		err := c.ask(ctx, req, o, d)
		if err == nil {
			p.quirks.Or(uint32(o.quirks & lasting))
			return d, nil
		}
		if r, ok := errors.AsType[*refusal](err); ok && d.text.Len() > 0 {
			return nil, r.explain()
		} else if ok && (o.adapt(r) || dropPictures(&req, r)) {
			continue
		}
		if err := c.wait(ctx, err); err != nil {
			return nil, err
		}
	}
}

// ask makes one try.
func (c *call) ask(ctx context.Context, req llm.Request, o options, d *draft) error {
	p, dialect := c.provider, dialects[c.provider.API]
	body, err := json.Marshal(dialect.write(req, o))
	if err != nil {
		return err
	}
	bound := promptBound(body, req.Messages)
	return c.metered(ctx, bound, o.reply, func(ctx context.Context, reply int) (used llm.Usage, err error) {
		if reply < o.reply {
			o.reply = reply
			if body, err = json.Marshal(dialect.write(req, o)); err != nil {
				return used, err
			}
		}
		err = c.send(ctx, p, p.URL+dialect.path, body, func(contentType string, r io.Reader) error {
			return d.read(contentType, r, dialect.reader(d))
		})
		d.counted = d.reported
		if d.counted.Input == 0 {
			d.counted.Input = min(estimate(string(body)), bound)
		}
		if err != nil && !errors.Is(context.Cause(ctx), errGaveWay) {
			d.counted.Output = reply // the model may have gone on, or have thought unseen
		} else if d.counted.Output == 0 {
			d.counted.Output = d.written
		}
		return d.counted, err
	})
}
