package sentinel

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"bailey/packages/action"
	"bailey/packages/audit"
	"bailey/packages/label"
)

// takeApproval uses up the owner's approval of this very action, if there is
// one, and returns its card's ID. It is off the disk before the action runs.
func (s *Sentinel) takeApproval(a *action.Action) string {
	key := keyOf(a)
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, c := range s.cards {
		if c.Status == approved && c.Key == key && c.action.Labels.Has(a.Labels.Private()) {
			s.cards = slices.Delete(s.cards, i, i+1)
			_ = s.save() // if this fails, so does recording the action
			return c.ID
		}
	}
	return ""
}

// ask holds a at a card. It returns nil if a should be decided again.
func (s *Sentinel) ask(ctx context.Context, a *action.Action, d decision, entry label.Entry) error {
	defer entry.Hold()()
	c, err := s.join(a, d)
	if err != nil {
		return s.refuse(a, bySentinel, "", err.Error())
	} else if c == nil {
		return nil
	}
	var outcome status
	gone := s.until(ctx, func() bool { outcome = c.Status; return outcome != open })
	defer s.leave(c, gone != nil)
	switch outcome {
	case open:
		return &action.Refusal{Reason: "the request ended before the owner answered card " + c.ID}
	case denied:
		return s.refuse(a, byOwner, c.ID, "the owner denied this. Do not try it again, or in another way: tell them what you could not do")
	case withdrawn:
		return s.refuse(a, bySentinel, c.ID, "the card for this was withdrawn before the owner answered. Tell them what you could not do")
	}
	return nil
}

// join waits at the open card for a, or opens one. It returns no card if the
// owner has answered since d was decided.
func (s *Sentinel) join(a *action.Action, d decision) (*card, error) {
	key := keyOf(a)
	s.mu.Lock()
	defer s.mu.Unlock()
	if d.by != byReviewer && s.decide(s.settings.Load(), a).by != d.by {
		return nil, nil
	}
	for _, c := range s.cards {
		switch same := c.Key == key && c.action.Labels.Private() == a.Labels.Private(); {
		case same && c.Status == approved:
			return nil, nil
		case same && c.Status == open && c.view.Waiting >= maxWaiting:
			return nil, fmt.Errorf("%d identical requests already wait at card %s. Wait for the owner's answer", maxWaiting, c.ID)
		case same && c.Status == open:
			c.view.Waiting++
			s.notify()
			return c, nil
		}
	}
	if err := s.admit(a, key); err != nil {
		return nil, err
	}
	return s.openCard(a, key, d)
}

// admit says why a may not have a card, if it may not. It needs s.mu.
func (s *Sentinel) admit(a *action.Action, key string) error {
	if len(a.Summary) > whole.summary {
		return fmt.Errorf("the address is over %d KiB, which no card can show. Shorten it", whole.summary>>10)
	}
	if !a.Stream && a.Size > int64(len(a.Payload)) && a.Digest == [sha256.Size]byte{} {
		return fmt.Errorf("only %d of %d bytes are known, so no card can stand for it. Send less", len(a.Payload), a.Size)
	}
	all, ofTask, ofJob, denials, now := 0, 0, 0, 0, s.clock.now()
	for _, c := range s.cards {
		switch {
		case c.Status == denied && c.sameAsker(a) && now.Sub(c.Time) < coolOff:
			if denials++; c.Key == key || denials == maxDenials {
				return fmt.Errorf("the owner has just denied this, or much like it (card %s). Do not try again: tell them what you could not do", c.ID)
			}
		case c.Status == open:
			if all++; c.sameAsker(a) {
				ofTask++
			}
			if c.action.Job.ID == a.Job.ID {
				ofJob++
			}
		}
	}
	if all >= maxCards || ofTask >= maxTaskCards || ofJob >= maxJobCards {
		return errors.New("too many cards are open. Wait until the owner has answered them: `bailey cards`") // a count would let one job signal to another
	}
	return nil
}

// openCard needs s.mu.
func (s *Sentinel) openCard(a *action.Action, key string, d decision) (_ *card, err error) {
	c := &card{Key: key, Grantable: d.grantable, Doubted: d.by == byReviewer, Standing: a.Standing, MayOrder: a.MayOrder, Status: open, Time: s.clock.now(), action: *a}
	clip(&c.action, whole)
	c.action.Payload = bytes.Clone(c.action.Payload)
	c.view = s.settings.Load().show(c, d.Reason)
	shown, err := json.Marshal(c.view)
	if err != nil {
		return nil, err
	}
	// The random part keeps a second answer from reaching the next, identical card.
	sum := sha256.Sum256(append(shown, key+rand.Text()...))
	c.ID = hex.EncodeToString(sum[:6])
	c.view.ID, c.view.Waiting = c.ID, 1
	if c.Record, err = s.log.Commit(&audit.Entry{Event: audit.Asked, By: d.by, Card: c.ID, Reason: d.Reason, Action: c.action}); err != nil {
		return nil, err
	}
	s.cards = append(s.cards, c)
	return c, s.save()
}

// leave ends one request's wait at c.
func (s *Sentinel) leave(c *card, gone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.notify()
	if c.view.Waiting--; gone && c.view.Waiting == 0 && !c.lasting() {
		_ = s.dropCards("its caller hung up", func(other *card) bool { return other == c }) // the request is refused either way
	}
}
