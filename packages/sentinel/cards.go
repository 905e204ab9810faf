package sentinel

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/audit"
	"bailey/packages/job"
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
	Doubted   bool      `json:"doubted"` // the reviewer asked for it, although a grant covers it
	Status    status    `json:"status"`
	Time      time.Time `json:"time"`    // of its last change of status
	Unheard   bool      `json:"unheard"` // no request was waiting when it was answered

	// Of its action, whose audit record does not hold them.
	Standing bool `json:"standing,omitempty"`
	MayOrder bool `json:"may_order,omitempty"`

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
			c.action.Standing, c.action.MayOrder = c.Standing, c.MayOrder
			c.view = s.settings.Load().show(c, e.Reason)
			s.cards = append(s.cards, c)
		}
	}
	return nil
}
