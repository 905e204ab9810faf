package main

import (
	"github.com/spf13/cobra"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

func init() {
	homes := &cobra.Command{
		Use:   "homes",
		Short: "List the homes that `bailey exec --home` keeps",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			names, err := call(cmd, api.Homes, ipc.None{})
			if err != nil {
				return err
			}
			return table(names, "No home is kept.", []string{"NAME"}, func(name string) []string { return []string{name} })
		},
	}
	homes.AddCommand(&cobra.Command{
		Use:   "remove NAME",
		Short: "Destroy a kept home",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := call(cmd, api.HomeRemove, args[0]); err != nil {
				return err
			}
			return done(ipc.None{}, "Removed the home %s.", args[0])
		},
	})
	root.AddCommand(homes)
}
