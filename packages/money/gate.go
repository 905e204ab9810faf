package money

import (
	"fmt"
	"slices"
	"time"
)

// Budgets look back from now, so no midnight doubles one, and a clock that is set back frees nothing.
const (
	day   = 24 * time.Hour
	month = 31 * day

	// splitTime is how close payments to one payee must be to count as one.
	splitTime = time.Hour
)

// A Budget is the owner's limits in one currency, in its minor units.
type Budget struct {
	Currency Currency `json:"currency"`
	Payment  int64    `json:"payment"`
	Day      int64    `json:"day"`
	Month    int64    `json:"month"`
	Goal     int64    `json:"goal"`    // for each goal, over its whole life
	Confirm  int64    `json:"confirm"` // what a known payee may get in a day without a card
}

// Rules are the owner's word on money. Their lists are replaced, never written to.
type Rules struct {
	Budgets []Budget `json:"budgets"`
	Payees  []string `json:"payees"`

	Goals []GoalBudget `json:"goals,omitempty"`
}

// DefaultRules have small budgets in the wallet's currencies, and let nothing pass without a card.
func DefaultRules() (r Rules) {
	for _, c := range []Currency{"EUR", "GBP", "USD"} {
		r.Budgets = append(r.Budgets, Budget{Currency: c, Payment: 100_00, Day: 200_00, Month: 500_00, Goal: 200_00})
	}
	return r
}

// Budget returns the budget for c.
func (r Rules) Budget(c Currency) (Budget, bool) {
	for _, b := range r.Budgets {
		if b.Currency == c {
			return b, true
		}
	}
	return Budget{Currency: c}, false
}

// A Payment is money that a job wants spent.
type Payment struct {
	ID        string
	Payee     string // a host, with its port unless that is 443
	Amount    Amount
	Goal      string // its ID, if the payment is for one
	SavedCard bool   // the shop holds the card, so the wallet has no part in it
	Repeats   string // the earlier payment of which the owner is warned: Ledger.Twin
}

// A Ruling is the gate's answer. With neither Deny nor Ask it allows.
type Ruling struct {
	Deny, Ask bool
	Reason    string // a job may hear it, so it never says what was spent
}

// Check decides p. wallet says whether one is connected for its currency.
func (l *Ledger) Check(r Rules, p *Payment, wallet bool) Ruling {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.check(r, p, wallet)
}

func (l *Ledger) check(r Rules, p *Payment, wallet bool) Ruling {
	deny := func(format string, args ...any) Ruling {
		return Ruling{Deny: true, Reason: fmt.Sprintf(format, args...)}
	}
	b, budgeted := r.Budget(p.Amount.Currency)
	switch twin := l.twin(p); {
	case l.failed != nil:
		return deny("nothing can be paid: %v", l.failed)
	case p.Amount.Minor <= 0:
		return deny("a payment must be of more than zero")
	case l.byID[p.ID] != nil:
		return deny("this payment was made already")
	case !budgeted:
		return deny("there is no budget in %s. The owner can set one with `bailey money budget --currency %[1]s`", b.Currency)
	case twin != nil && twin.ID != p.Repeats:
		return deny("a payment just like it was made meanwhile. Do not repeat it unless the owner wants both")
	}
	if limit, name := l.overrun(b, p); name != "" {
		return deny("it is over the budget of %s for %s. Do not split it: only the owner can raise that, with `bailey money budget`", Amount{limit, b.Currency}, name)
	}
	if l.overGoal(r, p) {
		return deny("it is outside this goal's own budget of %s. Do not split it: only the owner can change that, with `bailey goals set`", r.GoalBudget(p.Goal))
	}
	if !wallet && !p.SavedCard {
		return deny("there is no payment credential for %s. The owner can add one with `bailey connect wallet`", b.Currency)
	}
	if reason := l.question(r, b, p); reason != "" {
		return Ruling{Ask: true, Reason: reason}
	}
	return Ruling{Reason: "the payee is known, and it is within the budgets and the confirmation threshold"}
}

// overrun names the first budget that p would pass.
func (l *Ledger) overrun(b Budget, p *Payment) (limit int64, name string) {
	switch n := p.Amount.Minor; {
	case n > b.Payment:
		return b.Payment, "one payment"
	case n+l.sum(b.Currency, l.within(day, "")) > b.Day:
		return b.Day, "a day"
	case n+l.sum(b.Currency, l.within(month, "")) > b.Month:
		return b.Month, "a month"
	case p.Goal != "" && n+l.sum(b.Currency, func(e *Entry) bool { return e.Goal == p.Goal }) > b.Goal:
		return b.Goal, "a goal"
	case n+l.sum(b.Currency, l.within(splitTime, p.Payee)) > b.Payment:
		return b.Payment, "one payment, together with what this payee got in the last hour"
	}
	return 0, ""
}

// question says why p needs the owner's word, if it does.
func (l *Ledger) question(r Rules, b Budget, p *Payment) string {
	threshold := Amount{b.Confirm, b.Currency}
	switch {
	case p.Repeats != "":
		return "it is likely a duplicate: this payee got the same amount in the last day"
	case p.SavedCard:
		return "it is an order on a card that the shop already holds"
	case !slices.Contains(r.Payees, p.Payee):
		return "the payee is unknown: it is not among `bailey money payees`"
	case p.Amount.Minor > b.Confirm:
		return fmt.Sprintf("it is over the confirmation threshold of %s", threshold)
	case p.Amount.Minor+l.sum(b.Currency, l.within(day, p.Payee)) > b.Confirm:
		return fmt.Sprintf("with what this payee got in the last day, it is over the confirmation threshold of %s", threshold)
	}
	return ""
}

// within matches the payments of the last while: those to payee, or with none all.
func (l *Ledger) within(while time.Duration, payee string) func(*Entry) bool {
	since := l.now().Add(-while)
	return func(e *Entry) bool { return e.Time.After(since) && (payee == "" || e.Payee == payee) }
}

func (l *Ledger) sum(c Currency, match func(*Entry) bool) (minor int64) {
	for _, e := range l.entries {
		if e.Amount.Currency == c && match(e) {
			minor += e.cost()
		}
	}
	return minor
}

// Spent returns what counts against the day's and the month's budget in c.
func (l *Ledger) Spent(c Currency) (inDay, inMonth int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sum(c, l.within(day, "")), l.sum(c, l.within(month, ""))
}

// Twin returns the latest payment that p likely repeats.
func (l *Ledger) Twin(p *Payment) (Entry, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.twin(p); e != nil {
		return *e, true
	}
	return Entry{}, false
}

func (l *Ledger) twin(p *Payment) *Entry {
	recent := l.within(day, p.Payee)
	for _, e := range slices.Backward(l.entries) {
		if e.Amount == p.Amount && e.cost() > 0 && recent(e) {
			return e
		}
	}
	return nil
}
