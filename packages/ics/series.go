package ics

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A series is all the entries of one UID.
type series struct {
	main    *entry // nil if the owner was invited only to some occurrences
	start   Time   // main's, in the zone that the series counts in
	rules   []*rule
	extra   map[wall]wall // RDATE, with each one's length or -1
	skipped map[wall]bool // EXDATE, by key
	offDays map[wall]bool // EXDATE, where it names whole days
	changes map[wall]*entry
	changed []*entry // the values of changes, in the order of what they replace
	dense   bool     // it may occur several times a day
}

func (c *calendar) read(components []*Component) (*series, error) {
	s := &series{extra: map[wall]wall{}, skipped: map[wall]bool{}, offDays: map[wall]bool{}, changes: map[wall]*entry{}}
	var changes []*entry
	for _, v := range components {
		switch e, err := c.entry(v); {
		case err != nil:
			return nil, err
		case e.replaces != nil:
			changes = append(changes, e)
		case s.main == nil || e.sequence > s.main.sequence:
			s.main = e
		}
	}
	if s.main != nil {
		if err := s.readRules(c); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(changes, func(a, b *entry) int { return cmp.Compare(b.sequence, a.sequence) })
	for _, e := range changes {
		for _, key := range s.keys(*e.replaces) {
			if s.changes[key] != nil {
				continue
			}
			if s.changes[key] = e; len(s.changed) == 0 || s.changed[len(s.changed)-1] != e {
				s.changed = append(s.changed, e)
			}
		}
	}
	slices.SortStableFunc(s.changed, func(a, b *entry) int { return cmp.Compare(a.replaces.on(time.UTC), b.replaces.on(time.UTC)) })
	return s, nil
}

// keys returns what identifies an occurrence: its moment, and also what its
// clock shows, since many programs write an exception in the wrong zone.
func (s *series) keys(t Time) []wall {
	if s.dense {
		return []wall{t.on(s.start.zone)}
	}
	return []wall{t.on(time.UTC), t.wall}
}

func (s *series) readRules(c *calendar) error {
	s.start = s.main.start
	for _, p := range s.main.All("RRULE") {
		if strings.TrimSpace(p.Value) == "" {
			continue
		}
		r, err := parseRule(p.Value, s.start.wall)
		if err != nil {
			return err
		}
		s.rules = append(s.rules, r)
		s.dense = s.dense || r.unit < day || len(r.by["BYHOUR"]) > 1
	}
	err := c.dates(s.main.All("RDATE"), func(t Time, length wall) { s.extra[t.on(s.start.zone)] = length })
	return cmp.Or(err, c.dates(s.main.All("EXDATE"), func(t Time, _ wall) {
		if t.date {
			s.offDays[t.wall] = true
		}
		for _, key := range s.keys(t) {
			s.skipped[key] = true
		}
	}))
}

// dates reads lists of times and periods. A time's length is -1.
func (c *calendar) dates(lines []Prop, each func(t Time, length wall)) error {
	for _, p := range lines {
		id := p.Param("TZID")
		for value := range strings.FieldsFuncSeq(p.Value, func(r rune) bool { return r == ',' || r == ' ' }) {
			first, last, period := strings.Cut(value, "/")
			t, err := c.time(first, id)
			if err != nil {
				return err
			}
			length := wall(-1)
			if end, err := c.time(last, id); err == nil {
				length = end.on(t.zone) - t.wall
			} else if period {
				if length, err = parseDuration(last); err != nil {
					return err
				}
			}
			each(t, length)
		}
	}
	return nil
}

func (s *series) repeats() bool { return len(s.rules)+len(s.extra)+len(s.changed) > 0 }

func (s *series) isSkipped(t Time) bool {
	return slices.ContainsFunc(s.keys(t), func(key wall) bool { return s.skipped[key] })
}

func (s *series) changeOf(t Time) (e *entry) {
	for _, key := range s.keys(t) {
		e = cmp.Or(e, s.changes[key])
	}
	return e
}

// starts returns what the rules and lists give between two times, before any change.
func (s *series) starts(from, to wall, b *budget) (starts []Time, err error) {
	if s.main == nil {
		return nil, nil
	}
	var walls []wall
	begun := len(s.rules) == 0 // a series that ends before it starts has no first time
	for _, r := range s.rules {
		times, err := r.between(s.start, from, to, b)
		if err != nil {
			return nil, err
		}
		walls = append(walls, times...)
		begun = begun || r.until == nil || r.until.on(s.start.zone) >= s.start.wall
	}
	if begun {
		walls = append(walls, s.start.wall)
	}
	for w := range s.extra {
		walls = append(walls, w)
	}
	if !b.spend(len(walls) + len(s.rules)) {
		return nil, errTooMuch
	}
	slices.Sort(walls)
	for _, w := range slices.Compact(walls) {
		if t := s.start.add(w - s.start.wall); !s.offDays[w.floor(day)] && !s.isSkipped(t) {
			starts = append(starts, t)
		}
	}
	return starts, nil
}

// isStale reports whether a change is left over from an earlier form of the series.
func (s *series) isStale(e *entry, b *budget) (bool, error) {
	if s.main == nil || e.sequence >= s.main.sequence || len(e.All("RRULE"))+len(e.All("RDATE"))+len(e.All("EXDATE")) == 0 {
		return false, nil
	}
	starts, err := s.starts(e.replaces.wall-day, e.replaces.wall+day, b)
	return !slices.ContainsFunc(starts, func(t Time) bool { return s.changeOf(t) == e }), err
}

// shift is how far a change moves what it replaces.
func (e *entry) shift() wall { return e.start.wall - e.replaces.on(e.start.zone) }

func (e *entry) event(start Time, length wall, occurrence *Time) Event {
	shown := e.shown
	shown.Start, shown.End, shown.Occurrence = start, start.add(length), occurrence
	return shown
}

// events calls each for the occurrences from from to to, and for some near them.
func (s *series) events(from, to wall, b *budget, each func(Event)) error {
	var onward []*entry
	first, last := from, to
	if s.main != nil {
		first -= s.main.length
	}
	for _, e := range s.changed {
		stale, err := s.isStale(e, b)
		if err != nil {
			return err
		}
		if !stale && !s.isSkipped(*e.replaces) {
			each(e.event(e.start, e.length, e.replaces))
		}
		if e.onward {
			onward = append(onward, e)
			first, last = min(first, from-e.shift()-e.length), max(last, to-e.shift())
		}
	}
	starts, err := s.starts(first, last, b)
	var since *entry
	for _, t := range starts {
		for ; len(onward) > 0 && onward[0].replaces.on(t.zone) < t.wall; onward = onward[1:] {
			since = onward[0]
		}
		e, start, occurrence := s.main, t, &t
		if since != nil {
			e, start = since, t.add(since.shift())
		}
		length, listed := s.extra[t.wall]
		if !listed || length < 0 {
			length = e.length
		}
		if !s.repeats() {
			occurrence = nil
		}
		if s.changeOf(t) == nil {
			each(e.event(start, length, occurrence))
		}
	}
	return err
}
