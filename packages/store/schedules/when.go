package schedules

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"bailey/packages/api"
)

const atOnce = "now"

// A rhythm is a parsed cron line.
type rhythm struct{ *cron.SpecSchedule }

func parseCron(line string) (rhythm, error) {
	const form = `write five fields (minute, hour, day, month, weekday), like "0 9 * * mon-fri"`
	if len(strings.Fields(line)) != 5 || strings.Contains(line, "=") {
		return rhythm{}, fmt.Errorf("%.60q is no cron line: %s", line, form)
	}
	parsed, err := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom | cron.DomL | cron.DowNth | cron.DowLast).Parse(line)
	spec, ok := parsed.(*cron.SpecSchedule)
	if err != nil || !ok {
		return rhythm{}, errors.Join(fmt.Errorf("%.60q is no cron line: %s", line, form), err)
	}
	return rhythm{spec}, nil
}

// hourly rhythms go by elapsed time, so that they neither pause nor hurry when the clocks change.
func (r rhythm) hourly() bool { return bits.OnesCount32(uint32(r.Hour)) == 24 }

// after returns the first time after t, in t's zone, or the zero time. Each
// time of day comes once a day, also one that the clocks skip or repeat.
func (r rhythm) after(t time.Time) time.Time {
	if _, offset := t.Zone(); r.hourly() {
		return r.Next(t.In(time.FixedZone("", offset))).In(t.Location())
	}
	// A time that the clocks skipped is still to come for an hour after it.
	for wall := r.Next(sameWall(t, time.UTC).Add(-time.Hour)); !wall.IsZero(); wall = r.Next(wall) {
		if next := sameWall(wall, t.Location()); next.After(t) {
			return next
		}
	}
	return time.Time{}
}

// sameWall returns the moment at which the clocks of zone show what t's do. If
// they skip it, that is as much later as they skip.
func sameWall(t time.Time, zone *time.Location) time.Time {
	in := func(t time.Time, zone *time.Location) time.Time {
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
	}
	moment := in(t, zone)
	return moment.Add(max(0, in(t, time.UTC).Sub(in(moment, time.UTC))))
}

func parseAt(text string, now time.Time) (time.Time, error) {
	if text == atOnce {
		return now, nil
	}
	if d, err := time.ParseDuration(strings.TrimPrefix(text, "in ")); err == nil {
		return now.Add(d), nil
	}
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if t, err := time.Parse(layout, text); err == nil {
			return sameWall(t, now.Location()), nil
		}
		if t, err := time.Parse(layout+"Z07:00", text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.60q is no time: write it like %s, or 90m for a time from now", text, now.Format("2006-01-02T15:04"))
}

// first returns when a checked plan is first due, or the zero time if it waits for a trigger.
func first(p api.SchedulePlan, now time.Time) time.Time {
	if p.At != "" {
		at, _ := parseAt(p.At, now)
		return at
	}
	return following(p, now)
}

// following returns when a plan is due again after t, or the zero time.
func following(p api.SchedulePlan, t time.Time) time.Time {
	if p.Cron == "" {
		return time.Time{}
	}
	r, err := parseCron(p.Cron)
	if err != nil {
		return time.Time{}
	}
	return r.after(t)
}

func spell(t time.Time) string { return t.Format("Mon 2 Jan 2006 15:04 MST") }

// when says a plan's times in words.
func when(p api.SchedulePlan, now time.Time) (text string) {
	switch {
	case p.At == atOnce:
		return "once, at once"
	case p.At != "":
		return "once, on " + spell(first(p, now).In(now.Location()))
	case p.Cron != "":
		text = cronInWords(p.Cron)
	case p.On == api.OnMail:
		text = "on new mail"
	case p.On == api.OnEvent:
		text = fmt.Sprintf("%d minutes before an event", p.Lead)
	case p.On == api.OnWebhook:
		text = "on a call of its webhook"
	default:
		text = "on the half hour, if there is new mail, a coming event or a change to the file"
	}
	if p.Match != "" {
		text += fmt.Sprintf(" that holds %q", p.Match)
	}
	if p.Once {
		text += ", until it first has something"
	}
	return text
}

func cronInWords(line string) string {
	var minute, hour int
	var days string
	scan := func(format string, to ...any) bool {
		_, err := fmt.Sscanf(line+" .", format+" .", to...)
		return err == nil
	}
	switch {
	case line == "* * * * *":
		return "every minute"
	case scan("*/%d * * * *", &minute) && minute > 0 && 60%minute == 0:
		return fmt.Sprintf("every %d minutes", minute)
	case scan("%d * * * *", &minute):
		return fmt.Sprintf("every hour at :%02d", minute)
	case scan("%d %d * * %s", &minute, &hour, &days) && dayNames[strings.ToLower(days)] != "":
		return fmt.Sprintf("every %s at %02d:%02d", dayNames[strings.ToLower(days)], hour, minute)
	case scan("%d %d %s * *", &minute, &hour, &days) && strings.Trim(days, "0123456789") == "":
		return fmt.Sprintf("on day %s of each month at %02d:%02d", days, hour, minute)
	}
	return "by the cron line " + line
}

var dayNames = map[string]string{
	"*": "day", "1-5": "weekday", "mon-fri": "weekday", "0": "Sunday", "7": "Sunday", "sun": "Sunday",
	"1": "Monday", "mon": "Monday", "2": "Tuesday", "tue": "Tuesday", "3": "Wednesday", "wed": "Wednesday",
	"4": "Thursday", "thu": "Thursday", "5": "Friday", "fri": "Friday", "6": "Saturday", "sat": "Saturday",
}
