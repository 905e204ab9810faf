package calendar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bailey/packages/api"
	"bailey/packages/ics"
)

// A change is an event as the server has it now, about to be moved or cancelled.
type change struct {
	event
	zone   *time.Location
	root   *ics.Component
	layout layout
	guests []string // of the whole series, without the owner
}

func (s *service) change(ctx context.Context, in api.CalendarChange) (c change, err error) {
	missing := errors.New("no event has that id; it may have been moved or removed. List the events again")
	if c.zone, err = time.LoadLocation(in.Zone); err != nil {
		return c, err
	}
	day, err := time.Parse(idDate, in.ID[:min(len(in.ID), len(idDate))])
	if err != nil {
		return c, missing
	}
	events, err := s.list(ctx, period{day, day.AddDate(0, 0, 1)})
	i := slices.IndexFunc(events, func(e event) bool { return e.id() == in.ID })
	switch {
	case i < 0:
		return c, errors.Join(missing, err)
	case events[i].account.ReadOnly:
		return c, fmt.Errorf("the calendar %s is connected only for reading", events[i].calendar)
	case events[i].etag == "":
		return c, errors.New("the server gives its events no version (ETag), so a change could overwrite another")
	}
	c.event = events[i]
	c.Summary = c.filtered().Summary
	calendars, err := ics.Parse(c.data, "VCALENDAR")
	if err != nil || len(calendars) != 1 {
		return c, errors.New("the server keeps it together with other calendars: the owner must change it in their calendar app")
	}
	c.root = calendars[0]
	c.layout, err = c.account.collections(ctx)
	c.guests = slices.DeleteFunc(ics.Guests(c.root), func(guest string) bool { return slices.Contains(c.layout.addresses, guest) })
	return c, err
}

func (c change) form(done string) form {
	return form{Account: c.account.Name, URL: c.url, ETag: c.etag, Data: c.root.String(), Done: done + c.layout.told(c.guests)}
}

func (c change) extent() string {
	if c.Occurrence == nil {
		return ""
	}
	return "Only this one of its series.\n"
}

func (s *service) move(ctx context.Context, in api.CalendarChange) (api.Effect, form, error) {
	c, err := s.change(ctx, in)
	if err != nil {
		return api.Effect{}, form{}, err
	}
	start, end, err := times(in.Start, in.End, c.zone, c.Event)
	if err == nil {
		err = ics.Move(c.root, c.Event, start, end)
	}
	to := when(start, end, c.zone)
	f := c.form("Moved to " + to + ".")
	e := effect(f, "Move", c.calendar, c.guests, c.Event, fmt.Sprintf("From: %s\nTo: %s (%s)\n%s", when(c.Start, c.End, c.zone), to, c.zone, c.extent()))
	e.Once = c.account.InBulk()
	return e, f, err
}

func (s *service) cancel(ctx context.Context, in api.CalendarChange) (api.Effect, form, error) {
	c, err := s.change(ctx, in)
	if err != nil {
		return api.Effect{}, form{}, err
	}
	all, left, extent := in.Series && c.Occurrence != nil, false, c.extent()
	if all {
		extent = "And all others of its series, past and future.\n"
	} else {
		left, err = ics.Cancel(c.root, c.Event)
	}
	f := c.form("Cancelled.")
	if !left {
		f.Data = ""
	}
	e := effect(f, "Cancel", c.calendar, c.guests, c.Event, fmt.Sprintf("When: %s (%s)\n%s", when(c.Start, c.End, c.zone), c.zone, extent))
	e.Once = c.account.InBulk() || all
	return e, f, err
}
