package egress

import (
	"context"
	"errors"

	"bailey/packages/action"
	"bailey/packages/label"
)

// A decision is one action and the gate's word on it. For a stream it holds
// only as long as the job's labels and the gate's epoch stay as they were.
type decision struct {
	*session
	action action.Action
	route  route
	brings label.Set // what the server's reply adds to the job
	epoch  uint64
}

func (s *session) newDecision(via action.Via, t action.Target, secure bool) decision {
	r := route{secure: secure}
	r.Site, r.named = s.Gate.Site(t)
	r.Target = t
	return decision{
		session: s, route: r, brings: label.Untrusted,
		action: action.Action{Job: s.info, Class: action.Write, Via: via, Target: t},
	}
}

// labels returns those that the action is decided with. A stream goes on after
// its reply has labelled the job, so it is decided with those labels at once.
func (d *decision) labels() label.Set {
	if d.action.Stream {
		return d.entry.Labels() | d.brings
	}
	return d.entry.Labels()
}

func (d *decision) asks() bool {
	d.action.Labels = d.labels()
	return d.Gate.Asks(&d.action)
}

// authorize has the gate decide the bytes that were received so far.
func (d *decision) authorize(ctx context.Context) error {
	d.epoch, d.action.Labels = d.Gate.Epoch(), d.labels()
	if err := d.Gate.Authorize(ctx, &d.action, d.entry); err != nil {
		return err
	}
	return d.checkSite() // a card may have been open for hours
}

// checkSite refuses a route that rests on a site which is no longer named.
func (d *decision) checkSite() error {
	if _, named := d.Gate.Site(d.route.Target); d.route.named && !named {
		return d.refuse("The owner has removed this site.")
	}
	return nil
}

// pass returns nil if bytes of a stream that were just received may be forwarded.
func (d *decision) pass(ctx context.Context, received []byte) error {
	if d.labels() == d.action.Labels && d.Gate.Epoch() == d.epoch {
		return nil
	}
	d.action.Payload, d.action.Size = received[:min(len(received), action.MaxPayload)], int64(len(received))
	if err := d.checkSite(); err != nil {
		return err
	}
	return d.authorize(ctx)
}

func (d *decision) refuse(reason string) error {
	d.action.Labels = d.labels()
	return d.Gate.Refuse(&d.action, reason)
}

// open connects to the server of an action that was allowed.
func (d *decision) open(ctx context.Context) (*link, error) {
	d.entry.Add(label.Untrusted) // even a failure can quote the server
	l, err := d.dialLink(ctx, d.route)
	if private, ok := errors.AsType[*privateError](err); ok {
		return nil, d.refuse(private.Error())
	}
	return l, err
}
