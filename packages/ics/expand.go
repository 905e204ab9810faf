package ics

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Limits of one expansion.
const (
	maxEvents   = 100_000
	seriesSteps = 1_000_000
	totalSteps  = 20_000_000
	leastSteps  = 1500 // plain events are listed even when all is spent
	maxProblems = 20
)

// A Window is a period. Its bounds, if they float, are on the clock of Zone,
// or with no Zone on each event's own clock.
type Window struct {
	From, To Time // To is not part of it
	Zone     *time.Location
}

func (w Window) holds(e Event) bool {
	zone := cmp.Or(w.Zone, w.From.zone, w.To.zone, e.Start.zone, time.UTC)
	start, end, from := e.Start.In(zone), e.End.In(zone), w.From.In(zone)
	return start.Before(w.To.In(zone)) && (end.After(from) || start.Equal(from))
}

// An Expansion finds the events that touch a window. Its limits hold for all the calendars that it is given.
type Expansion struct {
	Problems []string // a sentence for each series that had to be left out

	window Window
	steps  budget
	room   int
}

// NewExpansion returns an expansion that has done no work yet.
func NewExpansion(w Window) *Expansion {
	return &Expansion{window: w, steps: totalSteps, room: maxEvents}
}

// Add returns the events of calendars, in order.
func (x *Expansion) Add(calendars []*Component) (events []Event) {
	for _, root := range calendars {
		c := open(root, 0)
		for _, components := range c.series {
			granted := min(max(x.steps, leastSteps), seriesSteps)
			c.budget = granted
			found, err := c.expand(components, x.window, x.room)
			x.steps -= granted - c.budget
			switch {
			case err == nil:
				events, x.room = append(events, found...), x.room-len(found)
			case len(x.Problems) < maxProblems:
				x.Problems = append(x.Problems, fmt.Sprintf("%.80q is left out: %v", components[0].Get("SUMMARY").Text(), err))
			case len(x.Problems) == maxProblems:
				x.Problems = append(x.Problems, "more are left out")
			}
		}
	}
	home := cmp.Or(x.window.Zone, time.UTC)
	slices.SortStableFunc(events, func(a, b Event) int { return a.Start.In(home).Compare(b.Start.In(home)) })
	return events
}

func (c *calendar) expand(components []*Component, w Window, room int) (found []Event, err error) {
	s, err := c.read(components)
	if err != nil {
		return nil, err
	}
	const margin = 2 * day // more than any two zones differ
	err = s.events(w.From.wall-margin, w.To.wall+margin, &c.budget, func(e Event) {
		if len(found) <= room && w.holds(e) {
			found = append(found, e)
		}
	})
	if len(found) > room || c.budget < 0 {
		return nil, errTooMuch
	}
	return found, err
}
