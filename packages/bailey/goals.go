package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
)

func init() {
	goals := &cobra.Command{Use: "goals", Short: "List your goals", Args: cobra.NoArgs, RunE: listGoals}
	var in api.GoalSetting
	add := &cobra.Command{Use: "add TITLE", Short: "Make a goal", Args: cobra.MinimumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		in.Title = strings.Join(args, " ")
		return setGoal(cmd, in)
	}}
	set := &cobra.Command{Use: "set ID", Short: "Change a goal, pause it or mark it done", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		in.ID = args[0]
		return setGoal(cmd, in)
	}}
	set.Flags().StringVar(&in.Title, "title", "", "a new title")
	set.Flags().StringVar(&in.State, "state", "", "active, paused or done")
	for _, cmd := range []*cobra.Command{add, set} {
		cmd.Flags().StringVar(&in.Detail, "detail", "", "what reaching it means")
		cmd.Flags().StringVar(&in.Budget, "budget", "", `the most that it may spend, like "150 EUR"; or none`)
		cmd.Flags().StringVar(&in.Currency, "currency", "", "of the budget, if that does not say")
	}
	goals.AddCommand(add, set,
		&cobra.Command{Use: "list", Short: goals.Short, Args: cobra.NoArgs, RunE: listGoals},
		&cobra.Command{Use: "show ID", Short: "Print a goal and its progress", Args: cobra.ExactArgs(1), RunE: showGoal},
		&cobra.Command{Use: "step ID", Short: "Start a goal's proposed step, or the one that `goals show` named", Args: cobra.ExactArgs(1), RunE: startStep},
		onID("remove", "Remove a goal with its tasks and progress", api.GoalRemove, "Removed goal %s. Its chat stays."),
		runNow("study", "Study the goals now", "goals"))
	root.AddCommand(goals)
}

// onID returns a command that makes a call on one ID.
func onID(name, short string, c ipc.Call[string, ipc.None], report string) *cobra.Command {
	return &cobra.Command{Use: name + " ID", Short: short, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		if _, err := call(cmd, c, args[0]); err != nil {
			return err
		}
		return done(map[string]string{"id": args[0]}, report, args[0])
	}}
}

// runNow returns a command that runs routines ahead of their time.
func runNow(name, short string, routines ...string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		for _, routine := range routines {
			cmd.PrintErrf("Running %s. The model is asked only if something is new.\n", routine)
			if _, err := call(cmd, api.RoutineRun, routine); err != nil {
				return err
			}
		}
		return done(routines, "Done.")
	}}
}

// byID returns the one of a list's items that has an ID.
func byID[T any](cmd *cobra.Command, list ipc.Call[ipc.None, []T], id string, idOf func(T) string) (one T, err error) {
	all, err := call(cmd, list, ipc.None{})
	if err != nil {
		return one, err
	}
	i := slices.IndexFunc(all, func(item T) bool { return idOf(item) == id })
	if i < 0 {
		return one, fmt.Errorf("nothing has the ID %q: `%s` lists what there is", id, cmd.Parent().CommandPath())
	}
	return all[i], nil
}

// field prints a text under its name, unless it is empty.
func field(name, text string) {
	if text != "" {
		fmt.Printf("%s: %s\n", name, visible(text))
	}
}

func printSources(sources []api.Source) {
	for _, s := range sources {
		whose := ""
		if s.Untrusted {
			whose = ", not your words"
		}
		field(fmt.Sprintf("  %s %s, %s%s", s.Kind, s.ID, s.Time.Local().Format("2006-01-02"), whose), clip.Line(s.Text, 200))
	}
}

func setGoal(cmd *cobra.Command, in api.GoalSetting) error {
	g, err := call(cmd, api.GoalSet, in)
	if err != nil {
		return err
	}
	return done(g, "Goal %s is %s. Work on it with `bailey chat --chat %s`.", g.ID, g.State, g.Chat)
}

func goalMoney(g api.Goal) string {
	var parts []string
	for _, amount := range g.Spent {
		parts = append(parts, amount.String()+" spent")
	}
	if g.Budget != nil {
		parts = append(parts, "at most "+g.Budget.String())
	}
	return strings.Join(parts, ", ")
}

func listGoals(cmd *cobra.Command, _ []string) error {
	all, err := call(cmd, api.Goals, ipc.None{})
	if err != nil {
		return err
	}
	return table(all, "There are no goals: make one with `bailey goals add`.", []string{"ID", "STATE", "GOAL", "TASKS", "MONEY"}, func(g api.Goal) []string {
		return []string{g.ID, g.State, clip.Line(g.Title, 60), fmt.Sprint(len(g.Tasks)), goalMoney(g)}
	})
}

func showGoal(cmd *cobra.Command, args []string) error {
	g, err := byID(cmd, api.Goals, args[0], func(g api.Goal) string { return g.ID })
	if err != nil {
		return err
	}
	return show(g, func() {
		field("Goal", g.Title)
		field("Detail", g.Detail)
		field("State", g.State)
		field("Chat", g.Chat)
		field("Money", goalMoney(g))
		field("Tasks", strings.Join(g.Tasks, ", "))
		for i, p := range g.Progress {
			field("\nThe study of "+p.Time.Local().Format("2006-01-02"), p.Text)
			if i == 0 && !p.Started {
				field("It proposes", p.Next)
				field("Its name for `bailey goals step`", p.Step)
			}
			printSources(p.Sources)
		}
	})
}

// startStep shows an owner at a terminal the step that a goal's ID alone would start.
func startStep(cmd *cobra.Command, args []string) error {
	name := args[0]
	if !strings.Contains(name, "/") && term.IsTerminal(int(os.Stdin.Fd())) {
		g, err := byID(cmd, api.Goals, name, func(g api.Goal) string { return g.ID })
		if err != nil {
			return err
		}
		if len(g.Progress) == 0 || g.Progress[0].Next == "" {
			return fmt.Errorf("no next step is proposed: say what to do with `bailey chat --chat %s`", g.Chat)
		}
		if name = g.Progress[0].Step; !agrees(visible(g.Progress[0].Next) + "\nStart this step?") {
			return errors.New("nothing was started")
		}
	}
	m, err := call(cmd, api.GoalStep, name)
	if err != nil {
		return err
	}
	return done(m, "Started: follow it with `bailey chat --chat %s`.", m.Chat)
}
