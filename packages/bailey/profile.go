package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

func init() {
	profile := &cobra.Command{
		Use:   "profile",
		Short: "Show what a look-up may tell any site about you",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := call(cmd, api.ProfileGet, ipc.None{})
			if err != nil {
				return err
			}
			return showProfile(p)
		},
	}
	var given api.Profile
	set := &cobra.Command{
		Use:     "set [TEXT]",
		Short:   "Change your public profile; what you leave out stays as it is",
		Example: "  bailey profile set \"Lives in Lisbon. Reads English.\" --zone Europe/Lisbon\n  bailey profile set --always-ask",
		RunE: func(cmd *cobra.Command, args []string) error {
			zone, ask := cmd.Flags().Changed("zone"), cmd.Flags().Changed("always-ask")
			if len(args) == 0 && !zone && !ask {
				return errors.New("give a text, --zone or --always-ask")
			}
			p, err := call(cmd, api.ProfileGet, ipc.None{})
			if err != nil {
				return err
			}
			if len(args) > 0 {
				p.Text = strings.Join(args, " ")
			}
			if zone {
				p.Zone = given.Zone
			}
			if ask {
				p.AlwaysAsk = given.AlwaysAsk
			}
			if _, err := call(cmd, api.ProfileSet, p); err != nil {
				return err
			}
			return showProfile(p)
		},
	}
	set.Flags().StringVar(&given.Zone, "zone", "", "your time `ZONE`, like Europe/Berlin")
	set.Flags().BoolVar(&given.AlwaysAsk, "always-ask", false, "approve every look-up on a card; --always-ask=false undoes it")
	profile.AddCommand(set)
	root.AddCommand(profile)
}

func showProfile(p api.Profile) error {
	asks := "when they are personal"
	if p.AlwaysAsk {
		asks = "always"
	}
	return done(p, "Public profile: %s\nTime zone: %s\nLook-ups ask: %s", cmp.Or(p.Text, "none (see `bailey profile set`)"), cmp.Or(p.Zone, "UTC"), asks)
}
