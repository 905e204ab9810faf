package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/ipc"
)

func init() {
	site := &cobra.Command{Use: "site", Short: "Name private hosts that jobs may reach", Args: cobra.NoArgs, RunE: listSites}
	add := &cobra.Command{Use: "add HOST:PORT", Short: "Let a host be reached like a public site, and by raw TCP", Args: cobra.ExactArgs(1)}
	ca := add.Flags().String("ca", "", "a PEM `FILE` with the certificate authority to trust for this site")
	add.RunE = func(cmd *cobra.Command, args []string) (err error) {
		setting := api.SiteSetting{Address: args[0]}
		if *ca != "" {
			if setting.CA, err = readSmallFile(*ca); err != nil {
				return err
			} else if setting.CA == "" {
				return fmt.Errorf("%s is empty: give the PEM file of the site's certificate authority", *ca)
			}
		}
		added, err := call(cmd, api.SiteAdd, setting)
		if err != nil {
			return err
		}
		return done(added, "Jobs can now reach %s like a public site.", added.Target)
	}
	site.AddCommand(add,
		&cobra.Command{Use: "list", Short: "List the named sites", Args: cobra.NoArgs, RunE: listSites},
		&cobra.Command{Use: "remove HOST:PORT", Short: "Forget a named site", Args: cobra.ExactArgs(1), RunE: removeSite})
	root.AddCommand(site)
}

// readSmallFile reads a certificate or a policy. "-" is standard input.
func readSmallFile(path string) (_ string, err error) {
	const limit = 1 << 20
	f := os.Stdin
	if path != "-" {
		if f, err = os.Open(path); err != nil {
			return "", err
		}
		defer f.Close()
	}
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if len(data) > limit {
		return "", fmt.Errorf("%s is over 1 MiB: check that it is the right file", path)
	}
	return string(data), err
}

func listSites(cmd *cobra.Command, _ []string) error {
	sites, err := call(cmd, api.Sites, ipc.None{})
	if err != nil {
		return err
	}
	return table(sites, "No site is named.", []string{"SITE", "CERTIFICATE AUTHORITY"}, func(s action.Site) []string {
		if s.CA != "" {
			return []string{s.Target.String(), "its own"}
		}
		return []string{s.Target.String(), "public"}
	})
}

func removeSite(cmd *cobra.Command, args []string) error {
	target, err := call(cmd, api.SiteRemove, args[0])
	if err != nil {
		return err
	}
	return done(target, "%s is no longer a named site.", target)
}
