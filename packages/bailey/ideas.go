package main

import (
	"github.com/spf13/cobra"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
)

func init() {
	ideas := &cobra.Command{Use: "ideas", Short: "List what the agent offers to do", Args: cobra.NoArgs, RunE: listIdeas}
	ideas.AddCommand(
		&cobra.Command{Use: "show ID", Aliases: []string{"why"}, Short: "Print an idea's contract, and why it is for you", Args: cobra.ExactArgs(1), RunE: showIdea},
		&cobra.Command{Use: "accept ID", Short: "Start the work", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			i, err := call(cmd, api.IdeaAccept, args[0])
			if err != nil {
				return err
			}
			return done(i, "Accepted: follow it with `bailey chat --chat %s`.", i.Chat)
		}},
		onID("dismiss", "Turn an idea down", api.IdeaDismiss, "Dismissed idea %s."),
		runNow("think", "Look for ideas now", "ideas"))

	reviews := &cobra.Command{Use: "reviews", Short: "List what keeps going wrong", Args: cobra.NoArgs, RunE: listFindings}
	reviews.AddCommand(
		&cobra.Command{Use: "show ID", Short: "Print a finding", Args: cobra.ExactArgs(1), RunE: showFinding},
		onID("close", "Close a finding, until its symptom returns", api.FindingClose, "Closed finding %s."),
		runNow("run", "Review refusals, errors, spending and skills now", "review", "skills"),
		runNow("dream", "Reflect on the recent chats now", "dream"))
	root.AddCommand(ideas, reviews)
}

func listIdeas(cmd *cobra.Command, _ []string) error {
	all, err := call(cmd, api.Ideas, ipc.None{})
	if err != nil {
		return err
	}
	return table(all, "There are no ideas yet. They come in the morning, from what you have said.", []string{"ID", "STATE", "IDEA"}, func(i api.Idea) []string {
		return []string{i.ID, i.State, i.Title}
	})
}

func showIdea(cmd *cobra.Command, args []string) error {
	i, err := byID(cmd, api.Ideas, args[0], func(i api.Idea) string { return i.ID })
	if err != nil {
		return err
	}
	return show(i, func() {
		field("Idea", i.Title)
		field("You get", i.Get)
		field("Limits", i.Limits)
		field("Done when", i.DoneWhen)
		field("Why you", i.Why)
		printSources(i.Sources)
		field("State", i.State)
		field("Chat", i.Chat)
		field("Check", i.Check)
	})
}

func listFindings(cmd *cobra.Command, _ []string) error {
	all, err := call(cmd, api.Findings, ipc.None{})
	if err != nil {
		return err
	}
	return table(all, "The reviews have found nothing.", []string{"ID", "STATE", "KIND", "SYMPTOM"}, func(f api.Finding) []string {
		return []string{f.ID, f.State, f.Kind, clip.Line(f.Symptom, 100)}
	})
}

func showFinding(cmd *cobra.Command, args []string) error {
	f, err := byID(cmd, api.Findings, args[0], func(f api.Finding) string { return f.ID })
	if err != nil {
		return err
	}
	return show(f, func() {
		field("Symptom", f.Symptom)
		printSources(f.Sources)
		field("Likely cause", f.Cause)
		field("Suggested remedy", f.Remedy)
		field("Proposed change", f.Change)
		field("State", f.State)
	})
}
