package main

import (
	"cmp"
	"fmt"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"bailey/packages/api"
	"bailey/packages/gateway/probe"
	"bailey/packages/ipc"
)

func init() {
	var in api.AppAddress
	add := &cobra.Command{
		Use: "add URL", Short: "Let the app answer at https://NAME, and check that it does", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in.URL = args[0]
			return checkAddress(cmd, api.AddressAdd, in)
		},
	}
	add.Flags().StringVar(&in.ACME, "acme", "", "get the certificate from Let's Encrypt, or with --acme=`DIRECTORY` from another authority, and accept its terms")
	add.Flags().Lookup("acme").NoOptDefVal = api.LetsEncrypt

	cmd := &cobra.Command{Use: "address", Short: "List the addresses at which a phone reaches the app", Args: cobra.NoArgs, RunE: listAddresses}
	cmd.AddCommand(add, &cobra.Command{
		Use: "check URL", Short: "Check an address again", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return checkAddress(cmd, api.AddressCheck, args[0]) },
	}, &cobra.Command{
		Use: "remove URL", Short: "Remove an address", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := call(cmd, api.AddressRemove, args[0]); err != nil {
				return err
			}
			return done(api.AppAddress{URL: args[0]}, "Removed the address %s.", args[0])
		},
	})
	root.AddCommand(cmd)
}

func listAddresses(cmd *cobra.Command, _ []string) error {
	list, err := call(cmd, api.Addresses, ipc.None{})
	if err != nil {
		return err
	}
	return table(list, "The app has no address for a phone: see `bailey address add --help`.", []string{"URL", "CERTIFICATE", "AS THE APPLIANCE SEES IT"}, func(a api.AppAddress) []string {
		return []string{a.URL, cmp.Or(a.ACME, "the proxy's"), cmp.Or(a.Problem, "it works")}
	})
}

// checkAddress also looks from this computer, which may see a private network's name where the appliance does not.
func checkAddress[In any](cmd *cobra.Command, c ipc.Call[In, api.AppAddress], in In) error {
	if !*asJSON {
		fmt.Fprintln(os.Stderr, "Checking the address...")
	}
	a, err := call(cmd, c, in)
	if err != nil {
		return err
	}
	if a.Problem != "" {
		if err := probe.Check(cmd.Context(), &http.Client{Transport: &http.Transport{}}, a); err != nil {
			return fmt.Errorf("%s is kept, but does not work yet.\nFrom the appliance: %s\nFrom this computer: %w\nThen run `bailey address check %[1]s`", a.URL, a.Problem, err)
		}
		a.Problem = ""
	}
	return done(a, "The app answers at %s. To log a phone in, run `bailey devices pair %[1]s`.", a.URL)
}
