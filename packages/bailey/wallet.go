package main

import (
	"strings"

	"github.com/spf13/cobra"

	"bailey/packages/api"
)

func init() {
	var in api.Connecting[api.WalletSetting]
	cmd := &cobra.Command{
		Use: "wallet", Short: "Connect Stripe Issuing, for single-use cards", Args: cobra.NoArgs,
		Long: "Connect Stripe Issuing, for single-use cards. The key is read from standard input.\n" +
			"Use a restricted key that can write Issuing's cards, and read its cardholders, authorizations and transactions.",
	}
	cmd.Flags().StringVar(&in.Name, "currency", "USD", "that of the account's cards: USD, EUR or GBP")
	cmd.Flags().StringVar(&in.Setting.Cardholder, "cardholder", "", "the cardholder's `ID`, if the account has several")
	cmd.Flags().StringVar(&in.Setting.URL, "url", "https://api.stripe.com", "the issuer's address")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if in.Password, err = readSecretValue(); err != nil {
			return err
		}
		in.Name, in.Hosts = strings.ToLower(in.Name), []string{in.Setting.URL}
		return connectAccount(cmd, api.WalletConnect, in)
	}
	connectCommand.AddCommand(cmd)
}
