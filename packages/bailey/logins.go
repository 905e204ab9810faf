package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/connectors/browser/logins"
	"bailey/packages/ipc"
)

func init() {
	cmd := &cobra.Command{
		Use: "logins", Short: "Keep logins that the browser can fill, and the model never sees", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list, err := call(cmd, api.LoginsList, ipc.None{})
			if err != nil {
				return err
			}
			return table(list, "There are no logins: see `bailey logins --help`.", []string{"SITE", "USER", "ALSO SIGNS IN AT"},
				func(l api.SiteLogin) []string { return []string{l.Site, l.User, l.SignIn} })
		},
	}
	var signIn string
	add := &cobra.Command{
		Use: "add SITE USER", Short: "Keep a login. Its password is on standard input; a second line is its TOTP secret", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			input, err := readSecretValue()
			if err != nil {
				return err
			}
			password, totp, _ := strings.Cut(strings.ReplaceAll(input, "\r\n", "\n"), "\n")
			if _, err := call(cmd, api.LoginsAdd, []api.SiteLogin{{Site: args[0], User: args[1], Password: password, TOTP: totp, SignIn: signIn}}); err != nil {
				return err
			}
			return done(api.SiteLogin{Site: args[0], User: args[1]}, "Kept the login of %s at %s.", args[1], args[0])
		},
	}
	add.Flags().StringVar(&signIn, "sign-in-at", "", "the `HOST` of the site's sign-in form, if that is another one")
	cmd.AddCommand(add, &cobra.Command{
		Use: "import FILE", Short: "Keep the logins of a CSV export of 1Password, Bitwarden or Chrome", Args: cobra.ExactArgs(1), RunE: importLogins,
	}, &cobra.Command{
		Use: "remove SITE USER", Short: "Remove a login", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			l := api.SiteLogin{Site: args[0], User: args[1]}
			if _, err := call(cmd, api.LoginsRemove, l); err != nil {
				return err
			}
			return done(l, "Removed the login of %s at %s.", l.User, l.Site)
		},
	})
	root.AddCommand(cmd)
}

func importLogins(cmd *cobra.Command, args []string) error {
	f, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer f.Close()
	export, err := io.ReadAll(io.LimitReader(f, logins.MaxExport+1))
	if err != nil {
		return err
	}
	all, skipped, err := logins.Read(export)
	if err != nil {
		return err
	}
	for kept := 0; kept < len(all); {
		batch := all[kept:min(kept+200, len(all))]
		for data, _ := json.Marshal(batch); len(data) >= action.MaxPayload; data, _ = json.Marshal(batch) { // strings always encode
			batch = batch[:len(batch)/2]
		}
		if _, err := call(cmd, api.LoginsAdd, batch); err != nil {
			return fmt.Errorf("only the first %d of %d logins were kept: %w", kept, len(all), err)
		}
		kept += len(batch)
	}
	for _, why := range skipped {
		progress("Left out %s", why)
	}
	return done(map[string]any{"imported": len(all), "skipped": append([]string{}, skipped...)},
		"Imported %d logins, and left out %d rows. Now delete the export: it holds your passwords in the clear.", len(all), len(skipped))
}
