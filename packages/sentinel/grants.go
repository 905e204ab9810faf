package sentinel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/audit"
	"bailey/packages/ipc"
	"bailey/packages/label"
)

const (
	maxGrants   = 1000
	maxDuration = 366 * 24 * time.Hour
)

// A grant never changes.
type grant struct {
	api.Grant
	Target action.Target `json:"target"`
	Labels label.Set     `json:"labels,string"`
}

// grantable reports whether anything but this very action can be approved.
// A grant for a job that has lost its labels would cover every source.
func grantable(a *action.Action) bool {
	return !a.Once && a.Via != action.Brief && a.Via != action.Change && a.Class != action.Pay && a.Labels != label.All
}

func (g *grant) expired(now time.Time) bool { return !g.Until.IsZero() && !now.Before(g.Until) }

func (g *grant) covers(a *action.Action, now time.Time) bool {
	return g.Target == a.Target && g.Via == a.Via && g.Class == a.Class &&
		g.Labels.Has(a.Labels.Private()) &&
		(g.Stream || !a.Stream) && (g.Credential || !a.Credential) &&
		(g.Task == "" || g.Task == a.Job.Task) && (g.Chat == "" || g.Chat == a.Job.Chat) &&
		!g.expired(now)
}

func (set *settings) grantFor(a *action.Action, now time.Time) *grant {
	for _, g := range set.Grants {
		if g.covers(a, now) {
			return g
		}
	}
	return nil
}

// lifetimes lists the answers that c can take.
func (c *card) lifetimes() []api.Lifetime {
	offered := []api.Lifetime{api.Once}
	if !c.Grantable {
		return offered
	}
	if c.action.Job.Task != "" {
		offered = append(offered, api.ForTask)
	}
	if c.action.Job.Chat != "" {
		offered = append(offered, api.ForChat)
	}
	return append(offered, api.Always)
}

func newGrant(c *card, lifetime api.Lifetime, now time.Time) (*grant, error) {
	a := &c.action
	g := &grant{Target: a.Target, Labels: a.Labels.Private(), Grant: api.Grant{
		ID: c.ID, Time: now, For: lifetime, Class: a.Class, Via: a.Via, Stream: a.Stream, Credential: a.Credential,
		Destination: c.view.Destination, Sources: c.view.Sources,
	}}
	switch {
	case !c.Grantable:
		return nil, errors.New("this card can be allowed only once")
	case lifetime == api.ForTask && a.Job.Task != "":
		g.Task = a.Job.Task
	case lifetime == api.ForChat && a.Job.Chat != "":
		g.Chat = a.Job.Chat
	case lifetime != api.Always:
		d := parseDuration(string(lifetime))
		if d <= 0 || d > maxDuration {
			return nil, fmt.Errorf("this card cannot be allowed for %q: use one of %v, or a time of up to a year such as 30m, 12h or 7d", lifetime, c.lifetimes())
		}
		g.Until = now.Add(d)
	}
	return g, nil
}

// parseDuration also knows days. It returns 0 for what is no duration.
func parseDuration(text string) time.Duration {
	if count, ok := strings.CutSuffix(text, "d"); ok {
		days, _ := strconv.ParseUint(count, 10, 16) // 0, or over maxDuration
		return time.Duration(days) * 24 * time.Hour
	}
	d, _ := time.ParseDuration(text)
	return d
}

// grant approves c and what is like it, at other open cards too. It needs s.mu.
func (s *Sentinel) grant(c *card, lifetime api.Lifetime) error {
	now := s.clock.now()
	g, err := newGrant(c, lifetime, now)
	if err != nil {
		return err
	}
	if len(s.settings.Load().Grants) >= maxGrants {
		return fmt.Errorf("there are %d grants already: revoke some with `bailey grants revoke`, or allow this once", maxGrants)
	}
	if err := s.settle(c, approved, c.entry(audit.Approved, byOwner, "for "+string(lifetime))); err != nil {
		return err
	}
	for _, other := range s.cards {
		if other.Status == open && other.Grantable && g.covers(&other.action, now) {
			err = errors.Join(err, s.settle(other, covered, other.entry(audit.Closed, byGrant, "grant "+g.ID+" covers it")))
		}
	}
	return errors.Join(err, s.update(func(set *settings) { set.Grants = with(set.Grants, g) }))
}

// endGrants removes the grants that match, with any approval that is left on
// their cards, and returns how many. It needs s.mu.
func (s *Sentinel) endGrants(by, why string, match func(*grant) bool) (int, error) {
	ended := without(s.settings.Load().Grants, func(g *grant) bool { return !match(g) })
	if len(ended) == 0 {
		return 0, nil
	}
	var err error
	for _, g := range ended {
		s.cards = slices.DeleteFunc(s.cards, func(c *card) bool { return c.ID == g.ID })
		_, err = s.log.Commit(&audit.Entry{Event: audit.Closed, By: by, Card: g.ID, Reason: "the grant ended: " + why,
			Action: action.Action{Class: g.Class, Via: g.Via, Target: g.Target, Labels: g.Labels}})
	}
	defer s.epoch.Add(1)
	return len(ended), errors.Join(err, s.update(func(set *settings) { set.Grants = without(set.Grants, match) }))
}

func (s *Sentinel) listGrants(context.Context, ipc.None) ([]api.Grant, error) {
	list, now := []api.Grant{}, s.clock.now()
	for _, g := range s.settings.Load().Grants {
		if !g.expired(now) {
			list = append(list, g.Grant)
		}
	}
	return list, nil
}

func (s *Sentinel) revoke(_ context.Context, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.endGrants(byOwner, "it was revoked", func(g *grant) bool { return g.ID == id })
	if n == 0 {
		return fmt.Errorf("no grant has the ID %q: `bailey grants` lists them", id)
	}
	return err
}
