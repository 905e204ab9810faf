package sentinel

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/audit"
	"bailey/packages/job"
	"bailey/packages/label"
)

// Limits that keep a flood of requests from burying the owner.
const (
	maxJobCards  = 8
	maxTaskCards = 16
	maxCards     = 64
	maxWaiting   = 64 // identical requests at one card
	maxDenials   = 8  // within coolOff; then a task may ask nothing more
	coolOff      = 10 * time.Minute
	cardLife     = 7 * 24 * time.Hour
	answerLife   = 24 * time.Hour // of an answer that no job has heard
)

// A status says what has become of a card.
type status string

const (
	open      status = "open"
	approved  status = "approved" // until one request takes the approval
	covered   status = "covered"  // by a grant that was given on another card
	denied    status = "denied"
	withdrawn status = "withdrawn"
)

// A card is guarded by Sentinel.mu.
type card struct {
	ID        string    `json:"id"`
	Key       string    `json:"key"`    // the same for identical requests
	Record    int64     `json:"record"` // the audit record that holds its action
	Grantable bool      `json:"grantable"`
	Status    status    `json:"status"`
	Time      time.Time `json:"time"`    // of its last change of status
	Unheard   bool      `json:"unheard"` // no request was waiting when it was answered

	action    action.Action // never changes
	view      api.Card      // what the owner sees, and how many requests wait
	described bool          // the reviewer was asked for its purpose
}

// keyOf hashes what an approval is for. It leaves out the job, since a task
// goes on in a new job after a restart, and the labels, which are compared apart.
func keyOf(a *action.Action) string {
	h, title := sha256.New(), ""
	if !lasting(a) {
		title = a.Job.Title
	}
	fmt.Fprintf(h, "%q %q %q %q %q %q %q %q %d %x %t %t\n", a.Job.Kind, a.Job.Task, a.Job.Chat, title,
		a.Class, a.Via, a.Target, a.Summary, a.Size, a.Digest, a.Stream, a.Credential)
	h.Write(a.Payload)
	return hex.EncodeToString(h.Sum(nil))
}

// lasting reports whether a's task could come back for an answer after its job is gone.
func lasting(a *action.Action) bool { return a.Job.Kind != job.Exec && a.Job.Task != "" }

func (c *card) lasting() bool { return lasting(&c.action) }

// sameAsker reports whether a comes from the card's task, or else from its very job.
func (c *card) sameAsker(a *action.Action) bool {
	if c.lasting() {
		return c.action.Job.Task == a.Job.Task
	}
	return c.action.Job.ID == a.Job.ID
}

// life is how long the card is kept in its present status.
func (c *card) life() time.Duration {
	switch {
	case c.Status == open:
		return cardLife
	case c.lasting() && (c.Status == approved || c.Unheard):
		return answerLife
	}
	return coolOff
}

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
		return fmt.Errorf("too many cards are open (%d of this job, %d in all). Wait until the owner has answered them: `bailey cards`", ofJob, all)
	}
	return nil
}

// openCard needs s.mu.
func (s *Sentinel) openCard(a *action.Action, key string, d decision) (_ *card, err error) {
	c := &card{Key: key, Grantable: d.grantable, Status: open, Time: s.clock.now(), action: *a}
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

// dropCards forgets the cards that match, and withdraws those that are open. It needs s.mu.
func (s *Sentinel) dropCards(why string, match func(*card) bool) error {
	before := len(s.cards)
	s.cards = slices.DeleteFunc(s.cards, func(c *card) bool {
		if !match(c) {
			return false
		}
		if c.Status == open || c.Status == approved {
			c.Status = withdrawn
			_ = s.log.Add(c.entry(audit.Closed, bySentinel, why)) // a failed log must not keep a card
		}
		return true
	})
	if len(s.cards) == before {
		return nil
	}
	return s.save()
}

// entry is a record about c that leaves out its content.
func (c *card) entry(event audit.Event, by, reason string) *audit.Entry {
	e := &audit.Entry{Event: event, By: by, Card: c.ID, Reason: reason, Action: c.action}
	clip(&e.Action, extent{summary: glimpse.summary})
	return e
}

// loadCards reads the actions of saved cards from the audit log.
func (s *Sentinel) loadCards(saved []*card) error {
	for _, c := range saved {
		e, err := s.log.Get(c.Record)
		if err != nil {
			return err
		}
		if !e.Gone && e.Card == c.ID {
			c.action = e.Action
			c.view = s.settings.Load().show(c, e.Reason)
			s.cards = append(s.cards, c)
		}
	}
	return nil
}
