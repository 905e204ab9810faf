package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"bailey/packages/api"
)

func init() {
	search := &cobra.Command{Use: "search", Short: "Choose the service with which Bailey searches the web"}
	search.AddCommand(searchSetCommand())
	root.AddCommand(search)
}

func searchSetCommand() *cobra.Command {
	var in api.SearchSetting
	cmd := &cobra.Command{Use: "set --api searxng|brave", Short: "Try a search service, and use it if it answers", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&in.API, "api", "", "searxng or brave")
	cmd.Flags().StringVar(&in.URL, "url", "", "the server's address (for brave, default: Brave's own)")
	keyStdin := cmd.Flags().Bool("key-stdin", false, "read the key from standard input")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if in.API == "brave" {
			in.URL = cmp.Or(in.URL, "https://api.search.brave.com")
		}
		if in.API == "" || in.URL == "" {
			return errors.New("give --api searxng with your server's --url, or --api brave with --key-stdin")
		}
		in.URL = withScheme(in.URL)
		if *keyStdin {
			if in.Key, err = readSecretValue(); err != nil {
				return err
			}
		}
		if !*asJSON {
			fmt.Fprintln(os.Stderr, "Trying a search...")
		}
		if _, err := call(cmd, api.SearchSet, in); err != nil {
			return err
		}
		return done(api.SearchSetting{API: in.API, URL: in.URL}, "Bailey now searches with %s, which sees what is searched for.", in.URL)
	}
	return cmd
}
