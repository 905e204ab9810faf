package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/signin"
)

// Each connector's file adds its own command to connectCommand.
var connectCommand = &cobra.Command{Use: "connect", Short: "Connect an account, or list those that are", Args: cobra.NoArgs, RunE: listConnections}

func init() {
	connectCommand.AddCommand(&cobra.Command{
		Use: "remove KIND NAME", Short: "Remove an account, with its password and its grants", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			c := api.Connection{Kind: args[0], Name: args[1]}
			if _, err := call(cmd, api.Disconnect, c); err != nil {
				return err
			}
			return done(c, "Removed the %s account %s.", c.Kind, c.Name)
		},
	})
	root.AddCommand(connectCommand)
}

func listConnections(cmd *cobra.Command, _ []string) error {
	list, err := call(cmd, api.Connections, ipc.None{})
	if err != nil {
		return err
	}
	return table(list, "Nothing is connected: see `bailey connect --help`.", []string{"KIND", "NAME", "ACCESS", "HOSTS"}, func(c api.Connection) []string {
		access := "read, and change with a card"
		if c.ReadOnly {
			access = "read only"
		}
		return []string{c.Kind, c.Name, access, strings.Join(c.Hosts, ", ")}
	})
}

// connectAccount has the appliance try an account and keep it, and says so.
func connectAccount[T any](cmd *cobra.Command, connect ipc.Call[api.Connecting[T], ipc.None], in api.Connecting[T]) error {
	if err := tryAccount(cmd, connect, &in); err != nil {
		return err
	}
	return done(in.Connection, "Connected the %s account %s.", in.Kind, in.Name)
}

func tryAccount[T any](cmd *cobra.Command, connect ipc.Call[api.Connecting[T], ipc.None], in *api.Connecting[T]) error {
	if in.Kind = connect.Service; in.OAuth != nil {
		in.Hosts = append(in.Hosts, in.OAuth.TokenURL)
	}
	if !*asJSON {
		fmt.Fprintln(os.Stderr, "Trying the account...")
	}
	_, err := call(cmd, connect, *in)
	return err
}

// signIn has the owner sign in with their browser.
func signIn(cmd *cobra.Command, flow signin.Flow) (*api.OAuth2, error) {
	flow.Show = func(address string) {
		fmt.Fprintf(os.Stderr, "Open this address in a browser on this computer, and sign in:\n\n  %s\n\n", visible(address))
	}
	return flow.Run(cmd.Context())
}
