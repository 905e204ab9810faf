package money

import (
	"maps"
	"slices"
)

// A GoalBudget is what one goal may spend over its whole life. It holds beside every other budget.
type GoalBudget struct {
	Goal   string `json:"goal"`
	Amount Amount `json:"amount"`
}

// GoalBudget returns a goal's own budget, or nil.
func (r Rules) GoalBudget(goal string) *Amount {
	for _, b := range r.Goals {
		if b.Goal == goal && goal != "" {
			return &b.Amount
		}
	}
	return nil
}

// overGoal reports whether p would pass its goal's own budget. Any other currency does: there are no exchange rates.
func (l *Ledger) overGoal(r Rules, p *Payment) bool {
	own := r.GoalBudget(p.Goal)
	return own != nil && (own.Currency != p.Amount.Currency || p.Amount.Minor+l.sum(own.Currency, func(e *Entry) bool { return e.Goal == p.Goal }) > own.Minor)
}

// SpentOn returns what counts against a goal, in each currency.
func (l *Ledger) SpentOn(goal string) (spent []Amount) {
	l.mu.Lock()
	defer l.mu.Unlock()
	sums := map[Currency]int64{}
	for _, e := range l.entries {
		if e.Goal == goal && e.cost() != 0 {
			sums[e.Amount.Currency] += e.cost()
		}
	}
	for _, c := range slices.Sorted(maps.Keys(sums)) {
		spent = append(spent, Amount{sums[c], c})
	}
	return spent
}
