package schedules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/store/words"
)

// Limits of a plan, in bytes.
const (
	maxTitle  = 200
	maxBrief  = 2000
	maxText   = 8000 // a reminder, a task or a script
	maxLead   = 7 * 24 * 60
	leastRest = 15 * time.Minute // between two runs that each call the model
)

func count(texts ...string) int {
	return len(slices.DeleteFunc(texts, func(text string) bool { return text == "" }))
}

// checked returns p as it is stored, or says what is wrong with it.
func checked(p api.SchedulePlan, now time.Time) (api.SchedulePlan, error) {
	for _, text := range []*string{&p.At, &p.On, &p.Remind, &p.Brief, &p.Script, &p.Task} {
		*text = strings.TrimSpace(*text)
	}
	p.Cron, p.Match = words.Line(p.Cron), words.Line(p.Match)
	p.Title = clip.Line(cmp.Or(strings.TrimSpace(p.Title), p.Remind, p.Task, p.Brief, "Watch"), maxTitle)
	switch {
	case count(p.At, p.Cron, p.On) != 1:
		return p, errors.New("say when, with exactly one of at, cron and on")
	case count(p.Remind, p.Brief, p.Script, p.Task) == 0:
		return p, errors.New("say what to do, with remind, task, brief or script")
	case count(p.Remind, p.Brief, p.Script) > 1 || count(p.Remind, p.Task) > 1:
		return p, errors.New("give only one of remind, brief and script; a task may go with a brief or a script")
	case len(p.Brief) > maxBrief || max(len(p.Remind), len(p.Task), len(p.Script)) > maxText || len(p.Match) > maxTitle || len(p.Cron) > maxTitle:
		return p, fmt.Errorf("shorten it: a brief may have %d bytes, a reminder, task or script %d, and a match or cron line %d", maxBrief, maxText, maxTitle)
	case p.On != "":
		return checkedTrigger(p)
	case p.Match != "":
		return p, errors.New("match goes only with on")
	case p.Cron != "":
		return p, checkCron(p, now)
	case p.At == atOnce:
		return p, nil
	}
	at, err := parseAt(p.At, now)
	if err == nil && at.Before(now.Add(-time.Minute)) {
		err = fmt.Errorf("%s has passed: it is now %s", spell(at), spell(now))
	}
	if p.Brief != "" || p.Script != "" { // the card shows no seconds, so they could carry a message to a site
		at = at.Add(time.Minute - 1).Truncate(time.Minute)
	}
	p.At = at.Format(time.RFC3339)
	return p, err
}

func checkedTrigger(p api.SchedulePlan) (api.SchedulePlan, error) {
	switch {
	case p.On != api.OnMail && p.On != api.OnEvent && p.On != api.OnWebhook:
		return p, errors.New("on must be mail, event or webhook")
	case p.Brief != "" || p.Script != "":
		return p, errors.New("a brief or script runs only by at or cron, or sites would learn when the trigger came")
	case p.Match != "" && !words.Any(p.Match):
		return p, errors.New("match needs a word")
	case p.Lead < 0 || p.Lead > maxLead:
		return p, fmt.Errorf("lead must be from 1 to %d minutes", maxLead)
	case p.On == api.OnEvent:
		p.Lead = cmp.Or(p.Lead, 30)
	}
	return p, nil
}

func checkCron(p api.SchedulePlan, now time.Time) error {
	r, err := parseCron(p.Cron)
	if err != nil {
		return err
	}
	t := r.after(now)
	if t.IsZero() {
		return fmt.Errorf("%q names no day that comes in the next five years", p.Cron)
	}
	for i := 0; i < 10 && p.Script == ""; i++ {
		next := r.after(t)
		if !next.IsZero() && next.Sub(t) < leastRest {
			return errors.New("only a script may run more often than every 15 minutes")
		}
		t = next
	}
	return nil
}

// describe is a whole plan, for a card. Every line of a model's is indented,
// so that none can pass for a heading.
func describe(p api.SchedulePlan, now time.Time) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Runs %s (%s).\n", when(p, now), now.Location())
	for _, part := range [][2]string{
		{"Title", p.Title}, {"Reminder", p.Remind},
		{"Brief, which any site may learn", p.Brief}, {"Script, whose text any site may learn", p.Script},
		{"Task, which stays private", p.Task},
	} {
		if part[1] != "" {
			fmt.Fprintf(&b, "%s:\n  %s\n", part[0], strings.ReplaceAll(part[1], "\n", "\n  "))
		}
	}
	if p.Urgent {
		b.WriteString("You are told of each result at once.\n")
	}
	return b.String()
}
