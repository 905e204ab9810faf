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

// Expand returns the events of calendars that touch w, in order, and a
// sentence for each series that had to be left out.
func Expand(calendars []*Component, w Window) (events []Event, problems []string) {
	left := budget(totalSteps)
	for _, root := range calendars {
		c := open(root, 0)
		for _, components := range c.series {
			granted := min(max(left, 100), seriesSteps) // plain events are listed even when all is spent
			c.budget = granted
			found, err := c.expand(components, w, maxEvents-len(events))
			left -= granted - c.budget
			if err == nil {
				events = append(events, found...)
			} else if problems = append(problems, fmt.Sprintf("%.80q is left out: %v", components[0].Get("SUMMARY").Text(), err)); len(problems) > maxProblems {
				problems = append(problems[:maxProblems], "more are left out")
			}
		}
	}
	Sort(events, cmp.Or(w.Zone, time.UTC))
	return events, problems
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

// Sort orders events by their start, for someone in home.
func Sort(events []Event, home *time.Location) {
	slices.SortStableFunc(events, func(a, b Event) int { return a.Start.In(home).Compare(b.Start.In(home)) })
}
