package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

func init() {
	secret := &cobra.Command{Use: "secret", Short: "Keep API keys that jobs can use but never see"}
	secret.AddCommand(secretAddCommand(), &cobra.Command{
		Use:   "list",
		Short: "List the secrets and their placeholders",
		Args:  cobra.NoArgs,
		RunE:  listSecrets,
	}, &cobra.Command{
		Use:   "remove NAME",
		Short: "Remove a secret",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := call(cmd, api.SecretRemove, args[0]); err != nil {
				return err
			}
			return done(map[string]string{"removed": args[0]}, "Removed the secret %s.", args[0])
		},
	})
	root.AddCommand(secret)
}

func secretAddCommand() *cobra.Command {
	var in api.NewSecret
	var oauth api.OAuth
	cmd := &cobra.Command{
		Use:   "add NAME --host HOST[:PORT]",
		Short: "Store a secret from standard input, and print its placeholder",
		Long: `Store a secret from standard input, and print its placeholder.

A job sends the placeholder where it would send the secret. Sentinel swaps it at
that host only: in the usual credential headers (Authorization, X-Api-Key and
the like), in Basic auth, and in the usual query parameters (key, api_key,
access_token and the like). Flags name more places.

With --token-url the secret is an OAuth refresh token, and the placeholder stands
for a current access token. A second line of input is the client secret.`,
		Example: "  bailey secret add github --host api.github.com < token.txt",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if in.Name = args[0]; in.Host == "" {
				return errors.New("say which host the secret is for, like --host api.example.com")
			}
			if in.Value, err = readSecretValue(); err != nil {
				return err
			}
			if oauth.TokenURL != "" {
				in.Value, oauth.ClientSecret, _ = strings.Cut(in.Value, "\n")
				in.OAuth = &oauth
			}
			secret, err := call(cmd, api.SecretAdd, in)
			if err != nil {
				return err
			}
			return done(secret, "%s", secret.Placeholder)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&in.Host, "host", "", "the only host that gets the secret (port 443 unless given)")
	flags.StringSliceVar(&in.Headers, "header", nil, "also swap it in this header")
	flags.StringSliceVar(&in.Query, "query", nil, "also swap it in this query parameter")
	flags.StringSliceVar(&in.Fields, "field", nil, "also swap it in this form or JSON field (a.b is b inside a)")
	flags.BoolVar(&in.Only, "only", false, "swap it in the named places only, not in the usual ones")
	flags.StringVar(&oauth.TokenURL, "token-url", "", "OAuth: where the refresh token is exchanged")
	flags.StringVar(&oauth.ClientID, "client-id", "", "OAuth: the client's id")
	cmd.MarkFlagsRequiredTogether("token-url", "client-id")
	return cmd
}

func readSecretValue() (string, error) {
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		fmt.Fprint(os.Stderr, "Secret (not shown): ")
		defer fmt.Fprintln(os.Stderr)
		value, err := term.ReadPassword(fd)
		return string(value), err
	}
	value, err := io.ReadAll(io.LimitReader(os.Stdin, 64<<10))
	if err == nil && len(value) == 0 {
		err = errors.New("give the secret on standard input")
	}
	return strings.TrimRight(strings.ReplaceAll(string(value), "\r\n", "\n"), "\n"), err
}

func listSecrets(cmd *cobra.Command, _ []string) error {
	secrets, err := call(cmd, api.SecretList, ipc.None{})
	if err != nil {
		return err
	}
	return table(secrets, "There are no secrets. Add one with `bailey secret add`.", []string{"NAME", "HOST", "PLACEHOLDER", "PLACES"},
		func(s api.Secret) []string {
			return []string{s.Name, s.Target.String(), s.Placeholder, describePlaces(s.Places)}
		})
}

func describePlaces(p api.Places) string {
	var places []string
	if !p.Only {
		places = append(places, "the usual")
	}
	add := func(kind string, names []string) {
		for _, name := range names {
			places = append(places, kind+" "+name)
		}
	}
	add("header", p.Headers)
	add("query", p.Query)
	add("field", p.Fields)
	return strings.Join(places, ", ")
}
