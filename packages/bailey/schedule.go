package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
	"bailey/packages/plain"
)

func init() {
	const lists = "List reminders, tasks and watches, with their next run and last result"
	schedule := &cobra.Command{Use: "schedule", Aliases: []string{"schedules"}, Short: lists, Args: cobra.NoArgs, RunE: listSchedules}
	schedule.AddCommand(
		&cobra.Command{Use: "list", Short: lists, Args: cobra.NoArgs, RunE: listSchedules},
		&cobra.Command{Use: "show ID", Short: "Print all of a schedule, and a webhook's address", Args: cobra.ExactArgs(1), RunE: showSchedule},
		&cobra.Command{Use: "log [ID]", Short: "List what was done", Args: cobra.MaximumNArgs(1), RunE: listRuns},
		&cobra.Command{Use: "upcoming", Short: "List what is planned for the next seven days", Args: cobra.NoArgs, RunE: listUpcoming},
		scheduleAddCommand(), deliveryCommand(),
		scheduleVerb("pause", "Keep a schedule from running", "Paused %s.", api.SchedulePause),
		scheduleVerb("resume", "Let a paused or proposed schedule run", "Resumed %s.", api.ScheduleResume),
		scheduleVerb("remove", "Remove a schedule and its results", "Removed %s.", api.ScheduleRemove),
		scheduleVerb("run", "Run a schedule now", "Queued %s: `bailey schedule log` shows the result.", api.ScheduleRunNow))
	root.AddCommand(schedule)
}

func scheduleVerb(verb, short, format string, c ipc.Call[string, ipc.None]) *cobra.Command {
	return &cobra.Command{Use: verb + " ID", Short: short, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		if _, err := call(cmd, c, args[0]); err != nil {
			return err
		}
		return done(map[string]string{"id": args[0]}, format, args[0])
	}}
}

// ownersClock returns what writes a time in the zone that schedules go by.
func ownersClock(cmd *cobra.Command) func(time.Time) string {
	p, _ := call(cmd, api.ProfileGet, ipc.None{}) // every time names its zone, so UTC will do
	zone, err := time.LoadLocation(p.Zone)
	if err != nil {
		zone = time.UTC
	}
	return func(t time.Time) string {
		if t.IsZero() {
			return "-"
		}
		return t.In(zone).Format("Mon 2006-01-02 15:04 MST")
	}
}

func outcome(r *api.ScheduleRun) string {
	if r == nil {
		return "-"
	}
	return strings.TrimSuffix(r.State+": "+clip.Line(r.Result, 80), ": ")
}

func listSchedules(cmd *cobra.Command, _ []string) error {
	all, err := call(cmd, api.SchedulesList, ipc.None{})
	if err != nil {
		return err
	}
	at := ownersClock(cmd)
	return table(all, "Nothing is scheduled: ask in the chat, or use `bailey schedule add`.", []string{"ID", "STATE", "TITLE", "WHEN", "NEXT", "LAST"}, func(s api.Schedule) []string {
		return []string{s.ID, s.State, clip.Line(s.Title, 60), s.When, at(s.Next), outcome(s.Last)}
	})
}

func showSchedule(cmd *cobra.Command, args []string) error {
	all, err := call(cmd, api.SchedulesList, ipc.None{})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(s api.Schedule) bool { return s.ID == args[0] })
	if i < 0 {
		return fmt.Errorf("there is no schedule %q: `bailey schedule` lists them", args[0])
	}
	return printSchedule(cmd, all[i])
}

func printSchedule(cmd *cobra.Command, s api.Schedule) error {
	at := ownersClock(cmd)
	parts := [][2]string{{"ID", s.ID}, {"Title", s.Title}, {"State", s.State}, {"Runs", s.When}, {"Next", at(s.Next)},
		{"Reminder", s.Remind}, {"Brief", s.Brief}, {"Script", s.Script}, {"Task", s.Task}}
	if s.Hook != "" {
		parts = append(parts, [2]string{"Webhook", "POST to " + s.Hook + " at the app's address, and keep that secret"})
	}
	if s.Last != nil {
		parts = append(parts, [2]string{"Last run", at(s.Last.Time) + ", " + s.Last.State}, [2]string{"Result", s.Last.Result})
	}
	return show(s, func() {
		for _, part := range parts {
			if part[1] != "" {
				fmt.Printf("%-10s%s\n", part[0]+":", strings.ReplaceAll(visible(part[1]), "\n", "\n          "))
			}
		}
	})
}

func listRuns(cmd *cobra.Command, args []string) error {
	runs, err := call(cmd, api.ScheduleRuns, strings.Join(args, ""))
	if err != nil {
		return err
	}
	at := ownersClock(cmd)
	return table(runs, "Nothing has run yet.", []string{"DUE", "ID", "TITLE", "RESULT"}, func(r api.ScheduleRun) []string {
		return []string{at(r.Time), r.Schedule, clip.Line(r.Title, 60), outcome(&r)}
	})
}

func listUpcoming(cmd *cobra.Command, _ []string) error {
	planned, err := call(cmd, api.Upcoming, ipc.None{})
	if err != nil {
		return err
	}
	at := ownersClock(cmd)
	return table(planned, "Nothing is planned for the next seven days.", []string{"TIME", "ID", "TITLE", "THEN"}, func(p api.Planned) []string {
		return []string{at(p.Time), cmp.Or(p.Schedule, "-"), clip.Line(p.Title, 60), p.Repeats}
	})
}

func scheduleAddCommand() *cobra.Command {
	var p api.SchedulePlan
	var script string
	add := &cobra.Command{
		Use: "add [TITLE]", Short: "Add a schedule yourself, which takes no card",
		Example: "  bailey schedule add --at 2030-03-01T09:00 --remind \"Call the dentist\"\n  bailey schedule add Kettle --cron \"*/10 * * * *\" --script price.star --once --urgent",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if p.Title = strings.Join(args, " "); script != "" {
				if p.Script, err = readScript(script); err != nil {
					return err
				}
			}
			s, err := call(cmd, api.ScheduleAdd, p)
			if err != nil {
				return err
			}
			return printSchedule(cmd, s)
		},
	}
	f := add.Flags()
	f.StringVar(&p.At, "at", "", "once, at a `TIME` like 2030-03-01T09:00, 90m or now")
	f.StringVar(&p.Cron, "cron", "", "regularly, by a `LINE` of five fields in your time zone")
	f.StringVar(&p.On, "on", "", "on a `TRIGGER`: mail, event or webhook")
	f.StringVar(&p.Match, "match", "", "only if the trigger holds all these `WORDS`")
	f.IntVar(&p.Lead, "lead", 0, "`MINUTES` before an event (default 30)")
	f.StringVar(&p.Remind, "remind", "", "tell you this `TEXT`")
	f.StringVar(&p.Task, "task", "", "have the agent do this `TEXT`")
	f.StringVar(&p.Brief, "brief", "", "send an errand to the web with this `TEXT`, which any site may learn")
	f.StringVar(&script, "script", "", "run the Starlark in this `FILE`, and go on when its output changes")
	f.BoolVar(&p.Once, "once", false, "end when it has first had something")
	f.BoolVar(&p.Urgent, "urgent", false, "tell you each result at once")
	return add
}

func readScript(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, 1<<20)) // the appliance refuses what is too long
	return plain.Text(data), err
}

// adoptZone gives an appliance that has no time zone yet this computer's, so
// that "at nine" means the owner's nine from the first message on.
func adoptZone(ctx context.Context, client *ipc.Client) error {
	link, _ := os.Readlink("/etc/localtime")
	_, name, _ := strings.Cut(link, "zoneinfo/")
	name = cmp.Or(strings.TrimPrefix(os.Getenv("TZ"), ":"), name)
	if _, err := time.LoadLocation(name); err != nil || name == "" || strings.HasSuffix(name, "UTC") {
		return nil //nolint:nilerr // it stays UTC, which each new schedule says
	}
	p, err := api.ProfileGet.Do(ctx, client, ipc.None{})
	if err == nil && p.Zone == "" {
		p.Zone = name
		_, err = api.ProfileSet.Do(ctx, client, p)
	}
	return err
}
