package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

func init() {
	cards := &cobra.Command{Use: "cards", Short: "Show what waits for your approval", Args: cobra.NoArgs, RunE: listCards}
	allow := &cobra.Command{Use: "allow ID", Short: "Approve what a card shows", Args: cobra.ExactArgs(1)}
	lifetime := allow.Flags().String("for", string(api.Once), "once, task, chat, a time such as 30m, 12h or 7d, or always")
	noOrder := allow.Flags().Bool("no-order", false, "say that a step in the browser buys nothing, where its card asks that")
	allow.RunE = func(cmd *cobra.Command, args []string) error {
		answer := api.Answer{ID: args[0], Allow: true, For: api.Lifetime(*lifetime), NoOrder: *noOrder}
		if _, err := call(cmd, api.CardAnswer, answer); err != nil {
			return err
		} else if answer.For == api.Once || answer.For == "" {
			return done(answer, "Allowed once.")
		}
		return done(answer, "Allowed (%s). Take it back with `bailey grants revoke %s`.", answer.For, answer.ID)
	}
	cards.AddCommand(allow, &cobra.Command{Use: "deny ID", Short: "Refuse what a card shows", Args: cobra.ExactArgs(1), RunE: denyCard})

	grants := &cobra.Command{Use: "grants", Short: "List what you have allowed for more than once", Args: cobra.NoArgs, RunE: listGrants}
	grants.AddCommand(&cobra.Command{Use: "revoke ID", Short: "End a grant", Args: cobra.ExactArgs(1), RunE: revokeGrant})

	root.AddCommand(cards, grants,
		pauseCommand("pause", "Stop every job where it is, and let nothing out", true, "Paused. Nothing runs or leaves until `bailey resume`."),
		pauseCommand("resume", "Go on after a pause", false, "Resumed."))
}

func listCards(cmd *cobra.Command, _ []string) error {
	cards, err := call(cmd, api.Cards, ipc.None{})
	if err != nil {
		return err
	}
	return show(cards, func() {
		if len(cards) == 0 {
			fmt.Println("No card is open.")
		}
		for _, c := range cards {
			writeCard(os.Stdout, c)
		}
	})
}

// writeCard prints all of a card. Its content is behind a bar, so that it
// cannot pose as the card's own lines; the facts come last, where they stay in sight.
func writeCard(w io.Writer, c api.Card) {
	field := func(name, text string) {
		if text != "" {
			fmt.Fprintf(w, "  %-13s%s\n", name, visible(text))
		}
	}
	fmt.Fprintf(w, "Card %s, %s\n", visible(c.ID), c.Time.Local().Format(time.DateTime))
	field("You asked:", c.Request)
	field("Who:", strings.TrimSuffix(fmt.Sprintf("%s job: %s", c.Kind, c.Title), ": "))
	field("What:", c.Summary)
	if c.Content != "" {
		field("Content:", fmt.Sprint(c.Size, " bytes"))
		for line := range strings.SplitSeq(strings.TrimRight(c.Content, "\n"), "\n") {
			fmt.Fprintln(w, "    |", visible(line))
		}
	}
	field("To:", fmt.Sprintf("%s (%s, %s)", c.Destination, c.Class, c.Via))
	field("Has read:", sourceNames(c.Sources))
	field("Why a card:", c.Reason)
	if c.Purpose != "" {
		field("Purpose:", c.Purpose+" (a model's words, which may be wrong)")
	}
	for _, warning := range c.Warnings {
		field("Warning:", warning)
	}
	if c.Waiting == 0 {
		field("Waiting:", "its job is gone; if you allow this, the same action can pass when the task goes on")
	} else if c.Waiting > 1 {
		field("Waiting:", fmt.Sprint(c.Waiting, " identical requests; allowing once lets one through"))
	}
	if c.Screenshot != nil {
		field("Screenshot:", "in the app: bailey open")
	}
	if c.MayOrder {
		field("If no order:", "bailey cards allow "+c.ID+" --no-order")
	} else {
		field("To allow:", "bailey cards allow "+c.ID+lifetimeFlag(c.Lifetimes))
	}
	field("To deny:", "bailey cards deny "+c.ID+"\n")
}

func lifetimeFlag(offered []api.Lifetime) string {
	if len(offered) < 2 {
		return ""
	}
	var names []string
	for _, lifetime := range offered {
		if lifetime == api.Always {
			names = append(names, "DURATION")
		}
		names = append(names, string(lifetime))
	}
	return " [--for " + strings.Join(names, "|") + "]"
}

func sourceNames(sources []string) string {
	return cmp.Or(strings.Join(sources, ", "), "nothing private")
}

func denyCard(cmd *cobra.Command, args []string) error {
	answer := api.Answer{ID: args[0]}
	if _, err := call(cmd, api.CardAnswer, answer); err != nil {
		return err
	}
	return done(answer, "Denied.")
}

func listGrants(cmd *cobra.Command, _ []string) error {
	grants, err := call(cmd, api.Grants, ipc.None{})
	if err != nil {
		return err
	}
	return table(grants, "There are no grants.", []string{"ID", "TO", "ALLOWS", "AFTER READING", "LASTS"}, func(g api.Grant) []string {
		allows, lasts := fmt.Sprintf("%s over %s", g.Class, g.Via), fmt.Sprint(g.For, " ", g.Task, g.Chat)
		if g.Credential {
			allows += ", with your secret"
		}
		if g.Stream {
			allows += ", open-ended"
		}
		if !g.Until.IsZero() {
			lasts = "until " + g.Until.Local().Format(time.DateTime)
		}
		return []string{g.ID, g.Destination, allows, sourceNames(g.Sources), lasts}
	})
}

func revokeGrant(cmd *cobra.Command, args []string) error {
	if _, err := call(cmd, api.GrantRevoke, args[0]); err != nil {
		return err
	}
	return done(map[string]string{"revoked": args[0]}, "Revoked.")
}

func pauseCommand(name, short string, on bool, said string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		if _, err := call(cmd, api.Pause, on); err != nil {
			return err
		}
		return done(map[string]bool{"paused": on}, "%s", said)
	}}
}
