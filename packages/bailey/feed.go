package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
)

func init() {
	var page api.FeedPage
	feed := &cobra.Command{Use: "feed", Short: "Read the latest editions of your feed", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return readFeed(cmd, page) }}
	feed.Flags().IntVarP(&page.Limit, "number", "n", 3, "how many editions")

	var topic api.FeedTopic
	follow := &cobra.Command{Use: "follow BRIEF", Short: "Follow a topic. Public sites may learn the brief's words", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			topic.Brief = strings.Join(args, " ")
			t, err := call(cmd, api.FeedFollow, topic)
			if err != nil {
				return err
			}
			return done(t, "Following topic %s, every %d hours.", t.ID, t.Hours)
		}}
	follow.Flags().StringVar(&topic.Title, "title", "", "a short name for it")
	follow.Flags().IntVar(&topic.Hours, "hours", 24, "between looks, 1 to 168")
	feed.AddCommand(follow,
		&cobra.Command{Use: "topics", Short: "List what you follow", Args: cobra.NoArgs, RunE: listTopics},
		onID("unfollow", "Stop following a topic", api.FeedUnfollow, "Topic %s is no longer followed."),
		runNow("refresh", "Look at every topic now", "feed"))

	var query api.LibraryQuery
	library := &cobra.Command{Use: "library [TEXT]", Short: "List what the agent has made and you have uploaded", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			query.Text = strings.Join(args, "")
			return listLibrary(cmd, query)
		}}
	library.Flags().StringVar(&query.From, "from", "", "owner or agent")
	library.Flags().StringVar(&query.Kind, "kind", "", "document, table, picture, page or other")
	library.Flags().IntVarP(&query.Limit, "number", "n", 200, "how many files")
	root.AddCommand(feed, library)
}

func readFeed(cmd *cobra.Command, page api.FeedPage) error {
	editions, err := call(cmd, api.Feed, page)
	if err != nil {
		return err
	}
	return show(editions, func() {
		if len(editions) == 0 {
			fmt.Println("There is no edition yet: `bailey feed topics` shows what you follow.")
		}
		for _, e := range editions {
			fmt.Printf("== %s, summarised from the web ==\n\n", e.Time.Local().Format("Mon 2 Jan 15:04"))
			for _, s := range e.Stories {
				fmt.Println(visible(s.Headline + "\n" + s.Text))
				for _, source := range s.Sources {
					field("  Source", source.URL)
				}
				fmt.Println()
			}
		}
	})
}

func listTopics(cmd *cobra.Command, _ []string) error {
	all, err := call(cmd, api.FeedTopics, ipc.None{})
	if err != nil {
		return err
	}
	return table(all, "You follow nothing: start with `bailey feed follow`.", []string{"ID", "TOPIC", "HOURS", "LAST LOOK", "PROBLEM"}, func(t api.FeedTopic) []string {
		last := "not yet"
		if !t.Last.IsZero() {
			last = t.Last.Local().Format("2006-01-02 15:04")
		}
		return []string{t.ID, t.Title, fmt.Sprint(t.Hours), last, clip.Line(t.Problem, 100)}
	})
}

func listLibrary(cmd *cobra.Command, query api.LibraryQuery) error {
	all, err := call(cmd, api.Library, query)
	if err != nil {
		return err
	}
	return table(all, "No file was found: upload one with `bailey files put`.", []string{"NAME", "FROM", "KIND", "BYTES", "CHANGED"}, func(e api.LibraryEntry) []string {
		return []string{e.Name, e.From, e.Kind, fmt.Sprint(e.Size), e.Time.Local().Format("2006-01-02 15:04")}
	})
}
