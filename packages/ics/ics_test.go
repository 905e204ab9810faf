package ics

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// file returns a calendar of events, whose lines are set apart by |.
func file(events ...string) string {
	text := "BEGIN:VCALENDAR"
	for _, e := range events {
		if !strings.HasPrefix(e, "BEGIN:") {
			e = "BEGIN:VEVENT|" + e + "|END:VEVENT"
		}
		text += "|" + e
	}
	return strings.ReplaceAll(text+"|END:VCALENDAR|", "|", "\r\n")
}

func expand(t testing.TB, text, from, to string) ([]Event, []string) {
	t.Helper()
	calendars, err := Parse([]byte(text), "VCALENDAR")
	if err != nil {
		t.Fatal(err)
	}
	x := NewExpansion(Window{From: parse(t, from), To: parse(t, to)})
	return x.Add(calendars), x.Problems
}

func parse(t testing.TB, text string) Time {
	t.Helper()
	parsed, err := ParseTime(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func inUTC(t Time) string {
	if t.zone == nil {
		return t.String()
	}
	return t.In(time.UTC).Format(time.RFC3339)
}

func starts(t *testing.T, text string) string {
	t.Helper()
	events, problems := expand(t, text, "2027-01-01", "2029-01-01")
	for _, e := range events {
		problems = append(problems, strings.TrimPrefix(strings.Replace(inUTC(e.Start), ":00Z", "Z", 1), "2027-"))
	}
	return strings.Join(problems, " ")
}

const (
	weekly = "UID:a|DTSTART;TZID=Europe/Berlin:20270301T100000|DURATION:PT1H|RRULE:FREQ=WEEKLY;COUNT=4|X-OTHER;A=\"b:c\":kept"
	custom = "BEGIN:VTIMEZONE|TZID:Custom|BEGIN:STANDARD|DTSTART:16010101T030000|TZOFFSETFROM:+0200|TZOFFSETTO:+0100|RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10|END:STANDARD|" +
		"BEGIN:DAYLIGHT|DTSTART:16010101T020000|TZOFFSETFROM:+0100|TZOFFSETTO:+0200|RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=3|END:DAYLIGHT|END:VTIMEZONE"
)

func TestExpansion(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"a Windows zone": {file("DTSTART;TZID=W. Europe Standard Time:20270706T100000"), "07-06T08:00Z"},
		"exceptions": {file("UID:a|DTSTART;VALUE=DATE:20270301|RRULE:FREQ=WEEKLY;COUNT=4|EXDATE;VALUE=DATE:20270308|RDATE;VALUE=DATE:20270331",
			"UID:a|RECURRENCE-ID;VALUE=DATE:20270315|DTSTART;VALUE=DATE:20270316"), "03-01 03-16 03-22 03-31"},
		"the file's own zone": {file(custom, "DTSTART;TZID=Custom:20270327T100000|RRULE:FREQ=DAILY;COUNT=2"), "03-27T09:00Z 03-28T08:00Z"},
		"a prefixed zone":     {file("DTSTART;TZID=/mozilla.org/20070129_1/Asia/Tokyo:20270706T100000"), "07-06T01:00Z"},
		"a skipped time":      {file("DTSTART;TZID=Europe/Berlin:20270328T023000"), "03-28T01:30Z"},
		"a repeated time":     {file("DTSTART;TZID=Europe/Berlin:20271031T023000"), "10-31T00:30Z"},
		"the 31st":            {file("DTSTART:20270131|RRULE:FREQ=MONTHLY;COUNT=3"), "01-31 03-31 05-31"},
		"the last workday":    {file("DTSTART:20270129|RRULE:FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;COUNT=3"), "01-29 02-26 03-31"},
		"week one":            {file("DTSTART:20270104|RRULE:FREQ=YEARLY;BYWEEKNO=1;BYDAY=MO"), "01-04 2028-01-03"},
		"a leap day":          {file("DTSTART:19040229|RRULE:FREQ=YEARLY"), "2028-02-29"},
		"an old daily rule":   {file("DTSTART:00010101T100000Z|RRULE:FREQ=DAILY;UNTIL=20270102T100000Z"), "01-01T10:00Z 01-02T10:00Z"},
		"one hour of many": {file("DTSTART;TZID=Europe/Berlin:20270301T100000|RRULE:FREQ=HOURLY;COUNT=3|EXDATE:20270301T100000Z"),
			"03-01T09:00Z 03-01T11:00Z"},
		"this and future": {file(weekly, "UID:a|RECURRENCE-ID;RANGE=THISANDFUTURE:20270315T090000Z|DTSTART:20270316T120000Z"),
			"03-01T09:00Z 03-08T09:00Z 03-16T12:00Z 03-23T12:00Z"},
		"a bad event": {file("SUMMARY:Bad|DTSTART:soon", "DTSTART:20270301"), `"Bad" is left out: "soon" is not a date or time 03-01`},
	} {
		if got := starts(t, c.text); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestEveryWindowsZoneIsKnown(t *testing.T) {
	for pair := range strings.SplitSeq(strings.Trim(windowsZones, "|"), "|") {
		if name, want, _ := strings.Cut(pair, "="); namedZone(name).String() != want {
			t.Error(pair)
		}
	}
}

func TestHostileRulesAreBounded(t *testing.T) {
	every := func(n int) string {
		list := "0"
		for i := 1; i < n; i++ {
			list += fmt.Sprint(",", i)
		}
		return list
	}
	hostile := []string{
		"FREQ=SECONDLY", "FREQ=SECONDLY;COUNT=999999999;BYMONTH=2;BYMONTHDAY=30", "FREQ=MINUTELY;INTERVAL=2;BYMINUTE=1;COUNT=1", "FREQ=DAILY;INTERVAL=0",
		"FREQ=YEARLY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=" + every(24) + ";BYMINUTE=" + every(60) + ";BYSECOND=" + every(60),
	}
	var events []string
	for i := range 500 {
		events = append(events, "DTSTART:00010101T000000Z|RRULE:"+hostile[i%len(hostile)])
	}
	found, problems := expand(t, file(append(events, "SUMMARY:Dentist|DTSTART;TZID=Europe/Berlin:20270301T100000")...), "2027-01-01", "2028-01-01")
	if len(found) != 1 || found[0].Summary != "Dentist" || len(problems) != maxProblems+1 {
		t.Errorf("%d events, and %q", len(found), problems)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"<html>": "another kind of file", "BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:2027": "middle of a VEVENT",
		strings.Repeat("BEGIN:VCALENDAR\n", 100): "nested",
	} {
		if _, err := Parse([]byte(text), "VCALENDAR"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: %v", text, err)
		}
	}
}

func TestMoveAndCancelTouchOneOccurrence(t *testing.T) {
	text := file(weekly)
	edit := func(n int, change func(*Component, Event) error, want string) {
		t.Helper()
		events, _ := expand(t, text, "2027-01-01", "2028-01-01")
		calendars, _ := Parse([]byte(text), "VCALENDAR")
		if err := change(calendars[0], events[n]); err != nil {
			t.Fatal(err)
		}
		if text = calendars[0].String(); starts(t, text) != want || !strings.Contains(text, `X-OTHER;A="b:c":kept`) {
			t.Fatalf("want %s, got %s:\n%s", want, starts(t, text), text)
		}
	}
	move := func(to string) func(*Component, Event) error {
		return func(root *Component, e Event) error { return Move(root, e, parse(t, to), parse(t, to).add(hour)) }
	}
	cancel := func(root *Component, e Event) error { _, err := Cancel(root, e); return err }
	edit(1, move("2027-03-09T12:00Z"), "03-01T09:00Z 03-09T12:00Z 03-15T09:00Z 03-22T09:00Z")
	edit(1, move("2027-03-10T12:00Z"), "03-01T09:00Z 03-10T12:00Z 03-15T09:00Z 03-22T09:00Z")
	edit(0, cancel, "03-10T12:00Z 03-15T09:00Z 03-22T09:00Z")
	edit(0, cancel, "03-15T09:00Z 03-22T09:00Z")
}

func TestTextStaysText(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"\n", "\nATTENDEE:mailto:x@y.test", `\`, "n", ",", ";", " ", "日本語のテキスト"}), 0, 40).Draw(r, "text"), "")
		day := parse(t, "2027-03-01")
		events, _ := expand(t, New(Event{Start: day, End: day.AddDays(1), Description: text + "\r"}, "").String(), "2027-03-01", "2027-03-02")
		if len(events) != 1 || events[0].Description != text || events[0].Guests != nil {
			r.Fatalf("%+v", events)
		}
	})
}

// TestSamples compares with the Python package recurring-ical-events, which `make fixtures` installs.
func TestSamples(t *testing.T) {
	if os.Getenv("BAILEY_SAMPLES") == "" {
		t.Skip("BAILEY_SAMPLES does not name the folder of outside samples")
	}
	const from, to = "1970-01-01", "2030-01-01"
	folder := filepath.Join(os.Getenv("BAILEY_SAMPLES"), "calendar")
	oracle := exec.Command("python3", "testdata/oracle.py", folder, from, to)
	oracle.Env, oracle.Stderr = append(os.Environ(), "PYTHONPATH=../../.tools/ical"), os.Stderr
	out, err := oracle.Output()
	var answers map[string][]string
	if err != nil || json.Unmarshal(out, &answers) != nil || len(answers) == 0 {
		t.Fatal("no answers: run `make fixtures`: ", err)
	}
	for name, want := range answers {
		data, err := os.ReadFile(filepath.Join(folder, name))
		if err != nil {
			t.Fatal(err)
		}
		events, problems := expand(t, string(data), from, to)
		var got []string
		for _, e := range events {
			got = append(got, inUTC(e.Start)+" "+inUTC(e.End)+" "+e.Summary)
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			same := 0
			for same < min(len(got), len(want)) && got[same] == want[same] {
				same++
			}
			t.Errorf("%s: %q; after %d alike:\n got %q\nwant %q", name, problems, same, got[same:min(same+3, len(got))], want[same:min(same+3, len(want))])
		}
	}
	t.Logf("compared %d calendars", len(answers))
}

func FuzzCalendar(f *testing.F) {
	f.Add(file(custom, weekly+"|RDATE;VALUE=PERIOD:20270302T100000Z/PT1H", "UID:a|RECURRENCE-ID:20270308T090000Z|DTSTART;TZID=Custom:20270309T100000"))
	f.Fuzz(func(t *testing.T, text string) {
		calendars, err := Parse([]byte(text), "VCALENDAR")
		if err != nil {
			return
		}
		first, _ := expand(t, text, "2027-03-01", "2027-04-01")
		if len(first) > maxEvents {
			t.Fatal(len(first), " events")
		}
		if len(first) > 0 && len(calendars) == 1 {
			_ = Move(calendars[0], first[0], first[0].End, first[0].End) // it may refuse, but not panic
		}
	})
}
