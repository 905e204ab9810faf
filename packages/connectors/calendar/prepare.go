package calendar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ics"
)

const maxGuests = 50

// times reads a start and an end. Without an end, the event lasts as long as was.
func times(startText, endText string, zone *time.Location, was ics.Event) (start, end ics.Time, err error) {
	if start, err = ics.ParseTime(startText); err != nil {
		return start, end, err
	}
	length := was.End.In(time.UTC).Sub(was.Start.In(time.UTC))
	switch {
	case endText != "":
		if end, err = ics.ParseTime(endText); err != nil {
			return start, end, err
		} else if end.IsDate() {
			end = end.AddDays(1)
		}
	case start.IsDate():
		end = start.AddDays(max(1, int(length.Hours()/24)))
	case was.Start.IsDate() || length == 0:
		end = ics.At(start.In(zone).Add(time.Hour))
	default:
		end = ics.At(start.In(zone).Add(length))
	}
	if !start.IsDate() && !end.IsDate() { // a card shows no seconds
		start, end = ics.At(start.In(zone).Truncate(time.Minute)), ics.At(end.In(zone).Truncate(time.Minute))
	}
	if start.IsDate() != end.IsDate() || !end.In(zone).After(start.In(zone)) {
		return start, end, errors.New("the end must be after the start, and both must be dates or both times")
	}
	return start, end, nil
}

// effect describes a change. One that a server may pass on to guests is a send.
func effect(f form, verb, calendar string, guests []string, e ics.Event, details string) api.Effect {
	out := api.Effect{
		Account: f.Account, Class: action.Write, To: "calendar " + calendar,
		Summary: fmt.Sprintf("%s the event %q", verb, clip.Line(e.Summary, 100)),
		Text:    fmt.Sprintf("Calendar: %s\nEvent: %s\n", calendar, clip.Line(e.Summary, 1000)),
	}
	if len(guests) > 0 {
		out.Class, out.To = action.Send, strings.Join(guests, ", ")
		out.Text += "Guests, who may be told: " + out.To + "\n"
	}
	out.To += " (" + strings.ToLower(verb) + ")" // a grant to create is none to move or cancel
	out.Text += details
	return out
}

// A place is a calendar that can be written.
type place struct {
	collection
	account *session
	layout  layout
}

// place returns the calendar of that name, or with no name the only one.
func (s *service) place(ctx context.Context, name string) (place, error) {
	places, err := gather(ctx, s, func(a *session) (places []place, _ error) {
		if a.ReadOnly {
			return nil, nil
		}
		l, err := a.collections(ctx)
		for _, c := range l.calendars {
			places = append(places, place{c, a, l})
		}
		return places, err
	})
	var names []string
	var matches []place
	for _, p := range places {
		full := p.account.Name + "/" + p.name
		if names = append(names, full); name == "" && err == nil || strings.EqualFold(name, p.name) || strings.EqualFold(name, full) {
			matches = append(matches, p)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(places) == 0:
		return place{}, cmp.Or(err, errors.New("no connected calendar can be written"))
	}
	return place{}, errors.Join(fmt.Errorf("name one of the calendars: %s", strings.Join(names, ", ")), err)
}

func readGuests(given []string) (guests []string, err error) {
	if len(given) > maxGuests {
		return nil, fmt.Errorf("an event can have up to %d guests", maxGuests)
	}
	for _, text := range given {
		guest, err := mail.ParseAddress(text)
		if err != nil || strings.ContainsFunc(guest.Address, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"\,;:?%&`, r) }) {
			return nil, fmt.Errorf("the guest %.80q is not one plain mail address", text)
		}
		guests = append(guests, strings.ToLower(guest.Address))
	}
	slices.Sort(guests)
	return slices.Compact(guests), nil
}

func (s *service) create(ctx context.Context, in api.CalendarEvent) (_ api.Effect, f form, err error) {
	zone, err := time.LoadLocation(in.Zone)
	if err != nil {
		return api.Effect{}, f, err
	}
	e := ics.Event{Summary: clip.Line(in.Summary, 1000), Location: clip.Line(in.Location, 1000), Description: in.Description}
	var errGuests error
	e.Guests, errGuests = readGuests(in.Guests)
	if e.Start, e.End, err = times(in.Start, in.End, zone, e); err != nil || errGuests != nil {
		return api.Effect{}, f, errors.Join(err, errGuests)
	}
	p, err := s.place(ctx, in.Calendar)
	if err != nil {
		return api.Effect{}, f, err
	}
	organizer := ""
	if own := p.layout.addresses; len(own) > 0 {
		organizer = own[0]
	}
	at := when(e.Start, e.End, zone)
	f = form{Account: p.account.Name, URL: p.url, Data: ics.New(e, organizer).String(), Done: "Created: " + at + "." + p.layout.told(e.Guests)}
	details := fmt.Sprintf("When: %s (%s)\n", at, zone)
	if e.Location != "" {
		details += "Where: " + e.Location + "\n"
	}
	if e.Description != "" {
		details += "Notes:\n" + e.Description
	}
	out := effect(f, "Create", p.name, e.Guests, e, details)
	if p.has(ctx, e, zone) {
		out.Summary, out.Once = out.Summary+" AGAIN: the account has it already", true
	}
	return out, f, nil
}

// has reports whether the account is seen to hold an event like e, as it does after a write whose answer was lost.
func (p place) has(ctx context.Context, e ics.Event, zone *time.Location) bool {
	start := e.Start.In(zone)
	objects, _ := p.account.objects(ctx, period{start, start.Add(time.Minute)}) // a failure shows when it is written
	expansion := ics.NewExpansion(ics.Window{From: ics.At(start), To: ics.At(start.Add(time.Minute)), Zone: zone})
	return slices.ContainsFunc(objects, func(o object) bool {
		calendars, _ := ics.Parse(o.data, "VCALENDAR") // Bailey writes no damaged one
		return slices.ContainsFunc(expansion.Add(calendars), func(old ics.Event) bool {
			return old.Summary == e.Summary && old.Start.In(zone).Equal(start)
		})
	})
}

func (l layout) told(guests []string) string {
	switch {
	case len(guests) == 0:
		return ""
	case l.invites:
		return " The server tells the guests."
	}
	return " This server does not tell guests: write to them if they should know."
}
