package ics

import (
	"errors"
	"slices"
	"time"
)

// A budget is the steps that are left. A step takes well under a microsecond.
type budget int

var errTooMuch = errors.New("it repeats too often to be worked out: ask for a shorter period")

func (b *budget) spend(steps int) bool {
	*b -= budget(steps)
	return *b >= 0
}

// between returns the times of a series that begins at start, from from to to inclusive.
func (r *rule) between(start Time, from, to wall, b *budget) (times []wall, err error) {
	if r.until != nil {
		to = min(to, r.until.on(start.zone))
	}
	if !b.spend(max(1, len(r.by["BYHOUR"])) * max(1, len(r.by["BYMINUTE"])) * max(1, len(r.by["BYSECOND"]))) {
		return nil, errTooMuch
	}
	offsets, left, n := r.offsets(), r.count, 0
	if left < 0 { // with nothing to count, the periods before from do not matter
		n = int(max(0, (from-start.wall)/r.unit/wall(r.interval)-1))
	}
	for ; left != 0; n++ {
		first, end := r.period(start.wall, n*r.interval)
		if first > to {
			break
		}
		var bases []wall
		for w := first; w < end; w += day {
			if r.hasDay(w.clock()) && r.hasClock(w.clock()) {
				bases = append(bases, w)
			}
		}
		if !b.spend(int(1+(end-first)/day)*(1+len(r.weekdays)/8) + len(bases)*len(offsets) + len(r.by["BYSETPOS"])) {
			return nil, errTooMuch
		}
		for _, w := range r.choose(bases, offsets) {
			if w >= start.wall && w <= to && left != 0 {
				if left--; w >= from {
					times = append(times, w)
				}
			}
		}
	}
	return times, nil
}

// period returns the bounds of the nth period after that of start.
func (r *rule) period(start wall, n int) (first, end wall) {
	t := start.clock()
	switch r.unit {
	case year:
		t = time.Date(t.Year()+n, 1, 1, 0, 0, 0, 0, time.UTC)
		return wallOf(t), wallOf(t.AddDate(1, 0, 0))
	case month:
		t = time.Date(t.Year(), t.Month()+time.Month(n), 1, 0, 0, 0, 0, time.UTC)
		return wallOf(t), wallOf(t.AddDate(0, 1, 0))
	case week:
		first = start.floor(day) - wall(r.intoWeek(t))*day
	default:
		first = start.floor(r.unit)
	}
	return first + wall(n)*r.unit, first + wall(n+1)*r.unit
}

func (r *rule) intoWeek(t time.Time) int { return int(t.Weekday()-r.weekStart+7) % 7 }

// offsets returns the times within a day, or within a shorter period.
func (r *rule) offsets() []wall {
	offsets := []wall{0}
	for i, unit := range []wall{hour, 60, 1} {
		if unit >= r.unit {
			continue
		}
		var finer []wall
		for _, offset := range offsets {
			for _, n := range r.by[[]string{"BYHOUR", "BYMINUTE", "BYSECOND"}[i]] {
				finer = append(finer, offset+wall(n)*unit)
			}
		}
		offsets = finer
	}
	return offsets
}

// choose returns a period's times, or those that BYSETPOS picks.
func (r *rule) choose(bases, offsets []wall) (times []wall) {
	all := len(bases) * len(offsets)
	for i := range all {
		if r.allows("BYSETPOS", i+1, i-all) {
			times = append(times, bases[i/len(offsets)]+offsets[i%len(offsets)])
		}
	}
	return times
}

// allows reports whether a list is absent, or holds a place as counted from the start or the end.
func (r *rule) allows(key string, fromStart, fromEnd int) bool {
	list := r.by[key]
	_, first := slices.BinarySearch(list, fromStart)
	_, last := slices.BinarySearch(list, fromEnd)
	return list == nil || first || last
}

func (r *rule) hasClock(t time.Time) bool {
	h, m, s := t.Clock()
	return (r.unit > hour || r.allows("BYHOUR", h, h)) && (r.unit > 60 || r.allows("BYMINUTE", m, m)) && (r.unit > 1 || r.allows("BYSECOND", s, s))
}

func (r *rule) hasDay(t time.Time) bool {
	y, m, d := t.Date()
	if !r.allows("BYMONTH", int(m), int(m)) {
		return false
	}
	monthDays := time.Date(y, m+1, 0, 0, 0, 0, 0, time.UTC).Day()
	place, of := t.YearDay(), yearDays(y)
	if !r.allows("BYMONTHDAY", d, d-monthDays-1) || !r.allows("BYYEARDAY", place, place-of-1) || !r.hasWeek(t) {
		return false
	}
	if r.unit == month || r.by["BYMONTH"] != nil {
		place, of = d, monthDays
	}
	return r.weekdays == nil || slices.ContainsFunc(r.weekdays, func(w weekday) bool {
		return w.day == t.Weekday() && (w.nth == 0 || r.unit < month || w.nth == (place+6)/7 || w.nth == (place-of-7)/7)
	})
}

// hasWeek numbers a week in the year of its fourth day.
func (r *rule) hasWeek(t time.Time) bool {
	if r.by["BYWEEKNO"] == nil {
		return true
	}
	t = t.AddDate(0, 0, 3-r.intoWeek(t))
	return r.allows("BYWEEKNO", (t.YearDay()+6)/7, (t.YearDay()-yearDays(t.Year())-7)/7)
}

func yearDays(y int) int { return time.Date(y, 12, 31, 0, 0, 0, 0, time.UTC).YearDay() }
