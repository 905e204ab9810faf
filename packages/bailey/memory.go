package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/label"
)

var memoryCmd = &cobra.Command{Use: "memory", Short: "Read, correct and erase what the agent knows"}

func init() {
	memoryCmd.AddCommand(memorySearchCmd(), memoryFactsCmd(), memoryAddCmd(), memoryPeopleCmd(),
		&cobra.Command{Use: "explain NUMBER|WORDS", Short: "Show where a fact came from and what it replaced", Args: cobra.MinimumNArgs(1), RunE: explainFact},
		&cobra.Command{Use: "name NAME", Short: "Name the agent", Args: cobra.MinimumNArgs(1), RunE: nameAgent},
		&cobra.Command{Use: "tidy", Short: "Learn from new messages now, not within the hour", Args: cobra.NoArgs, RunE: tidyMemory})
	root.AddCommand(memoryCmd)
}

func localDay(t time.Time) string { return t.Local().Format(time.DateOnly) }

func memorySearchCmd() *cobra.Command {
	cmd := &cobra.Command{Use: "search QUERY", Short: "Search facts, notes, chats and files", Args: cobra.MinimumNArgs(1)}
	limit := cmd.Flags().IntP("number", "n", 10, "how many results")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hits, err := call(cmd, api.MemorySearch, api.MemoryQuery{Text: strings.Join(args, " "), Limit: *limit})
		if err != nil {
			return err
		}
		return show(hits, func() {
			if len(hits) == 0 {
				fmt.Println("Nothing was found.")
			}
			printHits(hits)
		})
	}
	return cmd
}

func printHits(hits []api.MemoryHit) {
	const most = 400 // characters
	for _, h := range hits {
		where := cmp.Or(h.File, h.Kind)
		switch {
		case h.Fact != nil:
			where = "fact " + factState(*h.Fact)
		case h.Kind == "message":
			where = fmt.Sprintf("%s in %s (%s)", cmp.Or(h.Speaker, "someone"), h.Chat, strings.Join(h.Sources, ", "))
		}
		text := []rune(strings.Join(strings.Fields(h.Text), " "))
		if len(text) > most {
			text = append(text[:most], '…')
		}
		fmt.Println(visible(fmt.Sprintf("%s  %s\n    %s", localDay(h.Time), where, string(text))))
	}
}

// factState says whose word a fact is, and whether it still holds.
func factState(f api.Fact) string {
	state := fmt.Sprintf("#%d, %s", f.ID, map[api.Origin]string{
		api.FromOwner: "your word", api.FromAgent: "inferred", api.FromUntrusted: "may come from a page, mail or file"}[f.Origin])
	switch {
	case f.ReplacedBy != 0:
		state += fmt.Sprintf(", replaced by #%d", f.ReplacedBy)
	case !f.Current(time.Now()):
		state += ", ended " + localDay(f.To)
	case !f.To.IsZero():
		state += ", ends " + f.To.Local().Format("2006-01-02 15:04")
	}
	return state
}

func memoryFactsCmd() *cobra.Command {
	cmd := &cobra.Command{Use: "facts", Short: "List the facts, newest first", Args: cobra.NoArgs}
	var filter api.FactFilter
	cmd.Flags().BoolVar(&filter.History, "history", false, "also those that are no longer true")
	cmd.Flags().IntVarP(&filter.Limit, "number", "n", 100, "how many")
	cmd.Flags().Int64Var(&filter.Before, "before", 0, "only those older than this fact")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		facts, err := call(cmd, api.MemoryFacts, filter)
		if err != nil {
			return err
		}
		return table(facts, "No facts yet. Tell the agent, or use `bailey memory add`.", []string{"SINCE", "KIND", "FACT", "TEXT"},
			func(f api.Fact) []string { return []string{localDay(f.From), f.Kind, factState(f), f.Text} })
	}
	return cmd
}

func memoryAddCmd() *cobra.Command {
	cmd := &cobra.Command{Use: "add TEXT", Short: "Add a fact, or correct one", Args: cobra.MinimumNArgs(1)}
	var fact api.NewFact
	cmd.Flags().StringVar(&fact.Kind, "kind", "", "one of "+strings.Join(api.FactKinds, ", "))
	cmd.Flags().StringVar(&fact.Person, "person", "", "whose page it goes on")
	cmd.Flags().StringVar(&fact.Until, "until", "", "its last day, as 2027-01-31")
	cmd.Flags().Int64SliceVar(&fact.Replaces, "replaces", nil, "the numbers of the facts that it ends")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		fact.Text = strings.Join(args, " ")
		f, err := call(cmd, api.MemoryAdd, fact)
		if err != nil {
			return err
		}
		return done(f, "Remembered as #%d.", f.ID)
	}
	return cmd
}

func explainFact(cmd *cobra.Command, args []string) error {
	e, err := call(cmd, api.MemoryExplain, strings.Join(args, " "))
	if err != nil {
		return err
	}
	return show(e, func() {
		f := e.Fact
		fmt.Printf("%s\n    %s; %s; since %s; said %d×; confidence %.2f\n    written after reading: %s\n", visible(f.Text),
			factState(f), f.Kind, localDay(f.From), f.Times, f.Confidence, strings.Join((f.Labels&^label.Memory).Names(nil), ", "))
		if f.Quote != "" {
			fmt.Printf("\nYour words: %s\n", visible(f.Quote))
		}
		if len(e.Sources) > 0 {
			fmt.Println("\nFrom:")
			printHits(e.Sources)
		}
		for _, old := range e.Replaced {
			fmt.Printf("\nIt replaced #%d, true from %s to %s: %s\n", old.ID, localDay(old.From), localDay(old.To), visible(old.Text))
		}
		if next := e.ReplacedBy; next != nil {
			fmt.Printf("\nIt was replaced by #%d: %s\n", next.ID, visible(next.Text))
		}
	})
}

func memoryPeopleCmd() *cobra.Command {
	cmd := &cobra.Command{Use: "people [NAME]", Short: "List the people with a page, or show one"}
	none := cmd.Flags().Bool("no-page", false, "delete this person's page and its facts, and keep none; =false allows one again")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		person := api.Person{Name: strings.Join(args, " "), NoPage: *none}
		switch setting := cmd.Flags().Changed("no-page"); {
		case setting && len(args) == 0:
			return errors.New("say whom: bailey memory people NAME --no-page")
		case setting:
			if _, err := call(cmd, api.MemoryPage, person); err != nil {
				return err
			}
			if !*none {
				return done(person, "A page may be kept on %s.", person.Name)
			}
			return done(person, "No page is kept on %s. To erase them from the chats too, use `bailey memory forget`.", person.Name)
		case len(args) > 0:
			return showMemory(cmd, []string{"people/" + person.Name + ".md"})
		}
		people, err := call(cmd, api.MemoryPeople, ipc.None{})
		if err != nil {
			return err
		}
		return table(people, "Nobody has a page yet.", []string{"NAME", "FACTS"}, func(p api.Person) []string {
			if p.NoPage {
				return []string{p.Name, "no page is kept"}
			}
			return []string{p.Name, fmt.Sprint(p.Facts)}
		})
	}
	return cmd
}

func nameAgent(cmd *cobra.Command, args []string) error {
	name := strings.Join(args, " ")
	if _, err := call(cmd, api.MemoryName, name); err != nil {
		return err
	}
	return done(map[string]string{"name": name}, "The agent is now called %s. Set its character with `bailey memory edit SOUL.md`.", name)
}

func tidyMemory(cmd *cobra.Command, _ []string) error {
	t, err := call(cmd, api.MemoryTidy, ipc.None{})
	if err != nil {
		return err
	}
	return done(t, "Read %d new messages. Facts learned: %d, confirmed: %d, ended: %d, rejected: %d.", t.Messages, t.Learned, t.Confirmed, t.Ended, t.Rejected)
}
