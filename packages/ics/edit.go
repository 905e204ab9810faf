package ics

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"time"
)

// New returns a calendar that holds e, without a UID. e's times are dates or
// have a zone, and its guests and the organizer are plain addresses.
func New(e Event, organizer string) *Component {
	c, v := open(&Component{}, 0), &Component{Name: "VEVENT"}
	v.Props = []Prop{c.like(Prop{}, "DTSTART", e.Start), c.like(Prop{}, "DTEND", e.End)}
	for _, p := range []Prop{TextProp("SUMMARY", e.Summary), TextProp("LOCATION", e.Location), TextProp("DESCRIPTION", e.Description)} {
		if p.Value != "" {
			v.set(p)
		}
	}
	if len(e.Guests) > 0 && organizer != "" {
		v.set(TextProp("ORGANIZER", "mailto:"+organizer))
	}
	for _, guest := range e.Guests {
		v.Props = append(v.Props, Prop{"ATTENDEE", ";PARTSTAT=NEEDS-ACTION;RSVP=TRUE", TextProp("", "mailto:"+guest).Value})
	}
	return &Component{Name: "VCALENDAR", Props: []Prop{{Name: "VERSION", Value: "2.0"}, {Name: "PRODID", Value: "-//Bailey//EN"}}, Children: []*Component{v}}
}

// Stamp marks a calendar's events as written now, and gives uid to those that have none.
func Stamp(root *Component, uid string, now time.Time) {
	for _, v := range root.Children {
		if v.Name == "VEVENT" {
			v.set(Prop{Name: "DTSTAMP", Value: now.UTC().Format(timeLayout + "Z")})
			v.set(cmp.Or(v.Get("UID"), TextProp("UID", uid)))
		}
	}
}

// like writes t in the zone of model if it can, as a series needs of its exceptions.
func (c *calendar) like(model Prop, name string, t Time) Prop {
	id := model.Param("TZID")
	switch {
	case t.date:
		return Prop{name, ";VALUE=DATE", t.wall.clock().Format(dateLayout)}
	case id != "" && len(model.Value) == len(timeLayout) && (t.zone == nil || c.zone(id) != nil):
		return Prop{name, model.Params, t.on(c.zone(id)).clock().Format(timeLayout)}
	case t.zone == nil:
		return Prop{name, "", t.wall.clock().Format(timeLayout)}
	}
	return Prop{name, "", t.In(time.UTC).Format(timeLayout + "Z")}
}

// find returns the series of e, which an expansion gave for root, and the change that e is, if it is one.
func find(root *Component, e Event) (c *calendar, s *series, change *entry, err error) {
	c = open(root, seriesSteps)
	if len(c.series) != 1 {
		return nil, nil, nil, errors.New("the server keeps it together with other events: the owner must change it in their calendar app")
	}
	if s, err = c.read(c.series[0]); err != nil || e.Occurrence == nil {
		return c, s, nil, err
	}
	if slices.ContainsFunc(s.changed, func(e *entry) bool { return e.onward }) {
		return nil, nil, nil, errors.New("its series was changed from one day onward: the owner must change it in their calendar app")
	}
	return c, s, s.changeOf(*e.Occurrence), nil
}

// revise tells other calendars that this form of e is newer.
func (e *entry) revise() { e.set(Prop{Name: "SEQUENCE", Value: strconv.Itoa(max(e.sequence, 0) + 1)}) }

// Move gives one occurrence new times, and leaves all else in root as it is.
func Move(root *Component, e Event, start, end Time) error {
	c, s, change, err := find(root, e)
	if err != nil {
		return err
	}
	moved := *cmp.Or(change, s.main)
	model := moved.Get("DTSTART")
	if change == nil && e.Occurrence != nil {
		moved.Component = &Component{Name: "VEVENT", Props: slices.Clone(moved.Props), Children: moved.Children}
		moved.remove("RRULE", "RDATE", "EXDATE")
		moved.set(c.like(model, "RECURRENCE-ID", *e.Occurrence))
		root.Children = append(root.Children, moved.Component)
	}
	moved.remove("DURATION")
	moved.set(c.like(model, "DTSTART", start))
	moved.set(c.like(model, "DTEND", end))
	moved.revise()
	return nil
}

// Cancel takes one occurrence out of root, and reports whether an event is left.
func Cancel(root *Component, e Event) (left bool, err error) {
	c, s, change, err := find(root, e)
	if err != nil || e.Occurrence == nil {
		return false, err
	}
	if change != nil {
		root.Children = slices.DeleteFunc(root.Children, func(v *Component) bool { return v == change.Component })
	}
	if s.main == nil {
		return len(s.changed) > 1, nil
	}
	s.main.Props = append(s.main.Props, c.like(s.main.Get("DTSTART"), "EXDATE", *e.Occurrence))
	s.main.revise()
	return true, nil
}
