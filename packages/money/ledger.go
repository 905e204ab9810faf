package money

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// A Kind says what a line of the ledger records.
type Kind string

// The kinds.
const (
	Reserve Kind = "reserve" // the amount is approved, and counts against the budgets
	Issue   Kind = "issue"   // the wallet made the card Ref for it
	Charge  Kind = "charge"  // the payee took the amount
	Release Kind = "release" // the payment is over, and this much of it was not taken
	Refund  Kind = "refund"  // the payee gave the amount back; no budget gets it back
	Model   Kind = "model"   // tokens that the model used on the day Ref
)

// A Line is never changed, but for a payee that the owner has had forgotten.
type Line struct {
	Payee   string    `json:"payee"` // first, so that Erase finds it
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Kind    Kind      `json:"kind"`
	Payment string    `json:"payment,omitempty"`
	Amount
	Tokens     int    `json:"tokens,omitempty"`
	Goal       string `json:"goal,omitempty"`
	SavedCard  bool   `json:"saved_card,omitempty"`
	Ref        string `json:"ref,omitempty"` // the issuer's ID of a card or a transaction; never a card's number
	ApprovedBy string `json:"approved_by"`
}

// An Entry is what the lines say of one payment.
type Entry struct {
	Payment
	Time       time.Time // of its reservation
	ApprovedBy string
	Card       string
	Charged    int64
	Open       bool // it may still be charged
}

// cost is what e counts against the budgets.
func (e *Entry) cost() int64 {
	if e.Open {
		return max(e.Amount.Minor, e.Charged)
	}
	return e.Charged
}

func (e *Entry) line(kind Kind, minor int64, ref string) Line {
	return Line{Payee: e.Payee, Kind: kind, Payment: e.ID, Amount: Amount{minor, e.Amount.Currency}, Goal: e.Goal, SavedCard: e.SavedCard, Ref: ref, ApprovedBy: e.ApprovedBy}
}

// A Ledger is a file of lines, and their sums. A line is on disk before it counts.
type Ledger struct {
	clock func() time.Time

	mu      sync.Mutex // guards what follows
	file    *os.File
	size    int64
	failed  error     // once set, nothing is paid or written
	last    time.Time // of the latest line
	entries []*Entry  // oldest first
	byID    map[string]*Entry
	posted  map[[2]string]bool // each payment's transactions
	tokens  map[string]int     // by day
}

// now is never before the latest line.
func (l *Ledger) now() time.Time {
	if now := l.clock().UTC(); now.After(l.last) {
		return now
	}
	return l.last
}

func (l *Ledger) apply(line Line) error {
	e := l.byID[line.Payment]
	switch l.last = line.Time; {
	case line.Kind == Model:
		l.tokens[line.Ref] += line.Tokens
	case line.Kind == Reserve && e == nil:
		p := Payment{ID: line.Payment, Payee: line.Payee, Amount: line.Amount, Goal: line.Goal, SavedCard: line.SavedCard}
		e = &Entry{Payment: p, Time: line.Time, ApprovedBy: line.ApprovedBy, Open: true}
		l.entries, l.byID[e.ID] = append(l.entries, e), e
	case e == nil:
		return errors.New("it is of no payment")
	case line.Kind == Issue:
		e.Card = line.Ref
	case line.Kind == Charge:
		e.Charged += line.Minor
		fallthrough
	case line.Kind == Refund:
		l.posted[[2]string{e.ID, line.Ref}] = true
	case line.Kind == Release:
		e.Open = false
	default:
		return errors.New("it is of no known kind")
	}
	return nil
}

// Reserve checks p and sets its amount aside in one step, so that parallel
// payments cannot overspend. card is the one on which the owner approved it, if any.
// If it returns false, Check no longer answers as it did.
func (l *Ledger) Reserve(r Rules, p *Payment, wallet bool, card string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ruling := l.check(r, p, wallet); ruling.Deny || ruling.Ask && card == "" {
		return false
	}
	e := Entry{Payment: *p, ApprovedBy: "owner, on card " + card}
	if b, _ := r.Budget(p.Amount.Currency); card == "" {
		e.ApprovedBy = fmt.Sprintf("owner's threshold of %s", Amount{b.Confirm, b.Currency})
	}
	return l.add(e.line(Reserve, p.Amount.Minor, "")) == nil
}

// Issued notes a payment's one card. Its number may be given out only after that.
func (l *Ledger) Issued(payment, card string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.byID[payment]
	if e == nil || !e.Open || e.Card != "" || card == "" {
		return errors.New("the payment is over, or has its card already")
	}
	return l.add(e.line(Issue, e.Amount.Minor, card))
}

// Abandon releases a payment, unless it has got its card.
func (l *Ledger) Abandon(payment string) (released bool, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.byID[payment]
	if e == nil || !e.Open || e.Card != "" {
		return false, nil
	}
	err := l.add(e.line(Release, e.Amount.Minor, ""))
	return err == nil, err
}

// A Statement is all that has happened to a payment so far.
type Statement struct {
	Transactions []Transaction `json:"transactions"`
	Closed       bool          `json:"closed"` // its card is cancelled, and no charge is pending
}

// A Transaction is a charge, or if Minor is below zero a refund.
type Transaction struct {
	ID    string `json:"id"`
	Minor int64  `json:"minor"`
}

// Settle writes what is new in a payment's statement. A charge that comes
// after the release, or is over the amount, is written and counted too.
func (l *Ledger) Settle(payment string, s Statement) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.byID[payment]
	if e == nil {
		return fmt.Errorf("the ledger has no payment %.40q", payment)
	}
	const most = 1e14
	for _, t := range s.Transactions {
		switch {
		case l.posted[[2]string{e.ID, t.ID}]:
		case t.Minor <= -most || t.Minor >= most || len(t.ID) > 255:
			err = errors.New("the issuer's statement has an impossible transaction")
		case t.Minor < 0:
			err = l.add(e.line(Refund, -t.Minor, t.ID))
		default:
			err = l.add(e.line(Charge, t.Minor, t.ID))
		}
		if err != nil {
			return err
		}
	}
	if s.Closed && e.Open {
		return l.add(e.line(Release, max(e.Amount.Minor-e.Charged, 0), ""))
	}
	return nil
}

// Meter brings the tokens that the ledger has for a day up to total.
func (l *Ledger) Meter(date string, total int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if more := total - l.tokens[date]; more > 0 {
		return l.add(Line{Payee: "model", Kind: Model, Tokens: more, Ref: date, ApprovedBy: "owner's daily cap on tokens"})
	}
	return nil
}

// Entry returns a payment.
func (l *Ledger) Entry(payment string) (Entry, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.byID[payment]; e != nil {
		return *e, true
	}
	return Entry{}, false
}

// Entries returns the payments that match, oldest first.
func (l *Ledger) Entries(match func(*Entry) bool) (found []Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if match(e) {
			found = append(found, *e)
		}
	}
	return found
}
