package sentinel

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/label"
	"bailey/packages/policy"
)

const (
	maxTo      = 4 << 10
	commitTime = 10 * time.Minute
)

// byStrictness lists the classes, the mildest first.
var byStrictness = []action.Class{action.Read, action.Write, action.Send, action.Pay}

// effect has the connector prepare a call, decides what it prepared, and has
// exactly that carried out, at most once.
func (s *Sentinel) effect(ctx context.Context, c *call) (json.RawMessage, error) {
	a := &c.action
	if err := s.awaitResume(ctx, c.entry); err != nil {
		return nil, err
	}
	if d := s.decide(s.settings.Load(), a); d.Verdict == policy.Deny {
		return nil, s.refuse(a, d.by, "", d.Reason)
	}
	if err := s.vouch(c); err != nil {
		return nil, err
	}
	c.label(c.adds) // even a failure to prepare tells of the account
	p, err := ipc.NewCall[json.RawMessage, api.Prepared](c.Service, c.Name+api.PrepareStep).Do(ctx, s.client, c.body)
	if err != nil {
		_ = s.refuse(a, bySentinel, "", "the connector could not prepare it")
		return nil, fmt.Errorf("nothing was done: %w", err)
	}
	account := s.settings.Load().connection(c.Service, p.Account)
	if err := s.adopt(c, &p, account); err != nil {
		return nil, s.refuse(a, bySentinel, "", err.Error())
	}
	if err := s.Authorize(ctx, a, c.entry); err != nil {
		return nil, err
	}
	if s.settings.Load().connection(c.Service, p.Account) != account {
		return nil, s.refuse(a, bySentinel, "", "the owner has removed or changed the account meanwhile, so nothing was done")
	}
	c.label(a.Known)
	return s.commit(c, p.Form)
}

// adopt makes c's action the one that was prepared.
func (s *Sentinel) adopt(c *call, p *api.Prepared, account *api.Connection) (err error) {
	a := &c.action
	switch strictness := slices.Index(byStrictness, p.Class); {
	case p.Class != "" && strictness < 0:
		return fmt.Errorf("the connector prepared an unknown class %.20q", p.Class)
	case strictness > slices.Index(byStrictness, a.Class):
		a.Class = p.Class
	}
	switch {
	case len(p.Text) > action.MaxPayload || len(p.To) > maxTo:
		return errors.New("it is too long for a card, which shows 64 KiB of text and 4 KiB of recipients. Shorten it")
	case account == nil && (p.Account != "" || c.site || s.settings.Load().connected(c.Service)):
		return fmt.Errorf("no %s account is named %.64q", c.Service, p.Account)
	case account != nil && account.ReadOnly && a.Class != action.Read:
		return fmt.Errorf("the owner connected %s only for reading. They can connect it again without --read-only", account.Name)
	}
	a.Target.To, a.Summary, a.Once = destination(p.Account, p.To), p.Summary, p.Once
	a.Screenshot, a.MayOrder = p.Screenshot, p.MayOrder
	a.Payload, a.Size, a.Digest = []byte(p.Text), int64(len(p.Text)), sha256.Sum256(p.Form)
	a.Labels |= c.adds // the form may hold what the account does
	if c.site && len(account.Hosts) > 0 {
		site, _ := action.OwnerTarget(account.Hosts[0]) // connect has checked it
		if a.Known, err = s.Account(site); a.Known == label.Accounts {
			c.label(a.Known)
			a.Known = 0 // other accounts share that label
		}
	}
	return err
}

// destination is what a grant binds to. No account's name holds a space.
func destination(account, to string) string {
	if account == "" || to == "" {
		return account + to
	}
	return account + " → " + to
}

// commit is never tried again, and does not end when its caller hangs up.
func (s *Sentinel) commit(c *call, form json.RawMessage) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(s.ctx, commitTime)
	defer cancel()
	defer c.entry.Hold()()
	out, err := ipc.NewCall[json.RawMessage, json.RawMessage](c.Service, c.Name+api.CommitStep).Do(ctx, s.client, form)
	if _, answered := errors.AsType[*ipc.Error](err); err != nil && (!answered || ipc.Code(err) == ipc.Unavailable) {
		return nil, ipc.Errorf(api.CodeUnknown, "the outcome is unknown: it was allowed, but the %s connector's answer was lost. Do not try again: check whether it happened, and tell the owner", c.Service)
	}
	return out, err
}
