package sentinel

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"bailey/packages/api"
	"bailey/packages/audit"
	"bailey/packages/ipc"
)

// watchPace keeps a job from flooding the owner's screen with changes.
const watchPace = 50 * time.Millisecond

// openCards needs s.mu.
func (s *Sentinel) openCards() []api.Card {
	views := []api.Card{}
	for _, c := range s.cards {
		if c.Status == open {
			views = append(views, c.view)
		}
	}
	return views
}

func (s *Sentinel) listCards(context.Context, ipc.None) ([]api.Card, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.openCards(), nil
}

func (s *Sentinel) watchCards(ctx context.Context, _ ipc.None, emit func([]api.Card) error) error {
	for views := []api.Card(nil); ; time.Sleep(watchPace) {
		sent := views
		if err := s.until(ctx, func() bool { views = s.openCards(); return !reflect.DeepEqual(views, sent) }); err != nil {
			return err
		}
		if err := emit(views); err != nil {
			return err
		}
	}
}

// answer is the owner's word on a card. Only the gateway may bring it.
func (s *Sentinel) answer(_ context.Context, in api.Answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.cards, func(c *card) bool { return c.ID == in.ID && c.Status == open })
	if i < 0 {
		return ipc.Errorf(api.CodeNoCard, "no open card has the ID %q: it was answered or withdrawn. `bailey cards` lists the open ones", in.ID)
	}
	c := s.cards[i]
	switch {
	case !in.Allow:
		return errors.Join(s.settle(c, denied, c.entry(audit.Denied, byOwner, "")), s.save())
	case c.view.MayOrder && !in.NoOrder:
		return fmt.Errorf("this step could place an order that no budget would check. If you can see that it buys nothing, say so in the app or with `bailey cards allow %s --no-order`. Otherwise deny it", c.ID)
	case in.For == "" || in.For == api.Once:
		return errors.Join(s.settle(c, approved, c.entry(audit.Approved, byOwner, "for once")), s.save())
	}
	return s.grant(c, in.For)
}

// settle records an answer, and then gives it to c. It needs s.mu.
func (s *Sentinel) settle(c *card, to status, e *audit.Entry) error {
	if _, err := s.log.Commit(e); err != nil {
		return err
	}
	c.Status, c.Time, c.Unheard = to, s.clock.now(), c.view.Waiting == 0
	return nil
}

func (s *Sentinel) taskAnswers(ctx context.Context, task string) (answers []api.Answered, _ error) {
	err := s.until(ctx, func() bool {
		answers = []api.Answered{}
		for _, c := range s.cards {
			switch {
			case c.action.Job.Task != task || !c.lasting():
			case c.Status == open:
				return false
			case c.Unheard || c.Status == approved && c.view.Waiting == 0:
				answers = append(answers, api.Answered{Summary: c.view.Destination + ": " + cut(c.view.Summary, glimpse.summary), Allowed: c.Status != denied, Labels: c.action.Labels})
			}
		}
		return true
	})
	return answers, err
}

func (s *Sentinel) endTask(_ context.Context, task string) error {
	if task == "" {
		return errors.New("name the task to end")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.endGrants(bySentinel, "its task has ended", func(g *grant) bool { return g.Task == task })
	return errors.Join(err, s.dropCards("its task has ended", func(c *card) bool { return c.action.Job.Task == task }))
}
