package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/money"
)

func init() {
	cmd := &cobra.Command{Use: "money", Short: "Set budgets and payees, and read the ledger", Args: cobra.NoArgs, RunE: listBudgets}
	cmd.AddCommand(moneyCheckCommand(), budgetCommand(), payeesCommand(), ledgerCommand())
	root.AddCommand(cmd)
}

func moneyCheckCommand() *cobra.Command {
	var in api.SupposedPayment
	cmd := &cobra.Command{Use: "check --amount N --currency C --payee P", Short: "Say what would become of a payment, without making it", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&in.Amount, "amount", "", "the total, such as 12.50")
	cmd.Flags().StringVar(&in.Currency, "currency", "", "its ISO 4217 code, such as USD")
	cmd.Flags().StringVar(&in.Payee, "payee", "", "the shop's site, such as shop.example")
	cmd.Flags().StringVar(&in.Goal, "goal", "", "the `ID` of the goal that it is for")
	cmd.Flags().BoolVar(&in.SavedCard, "saved-card", false, "the shop already holds a card")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if in.Amount == "" || in.Currency == "" || in.Payee == "" {
			return errors.New("give all of --amount, --currency and --payee, like --amount 12.50 --currency USD --payee shop.example")
		}
		v, err := call(cmd, api.MoneyCheck, in)
		if err != nil {
			return err
		}
		return done(v, "%s: %s to %s: %s.", v.Verdict, v.Amount, v.Payee, v.Reason)
	}
	return cmd
}

func budgetCommand() *cobra.Command {
	var in api.BudgetChange
	cmd := &cobra.Command{Use: "budget", Short: "Show the budgets, or change those of one currency", Args: cobra.NoArgs,
		Example: "  bailey money budget --currency USD --payment 150 --month 800"}
	cmd.Flags().StringVar(&in.Currency, "currency", "", "the ISO 4217 code of the budget to change")
	cmd.Flags().StringVar(&in.Payment, "payment", "", "the most for one payment")
	cmd.Flags().StringVar(&in.Day, "day", "", "the most in any 24 hours")
	cmd.Flags().StringVar(&in.Month, "month", "", "the most in any 31 days")
	cmd.Flags().StringVar(&in.Goal, "goal", "", "the most for each goal")
	cmd.Flags().StringVar(&in.Confirm, "confirm", "", "what a known payee may get in a day without your being asked")
	cmd.Flags().BoolVar(&in.Remove, "remove", false, "deny every payment in this currency")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if in != (api.BudgetChange{}) {
			if in.Currency == "" {
				return errors.New("say which budget to change, like --currency USD")
			}
			if _, err := call(cmd, api.MoneyBudgetSet, in); err != nil {
				return err
			}
		}
		return listBudgets(cmd, nil)
	}
	return cmd
}

func listBudgets(cmd *cobra.Command, _ []string) error {
	budgets, err := call(cmd, api.MoneyBudgets, ipc.None{})
	if err != nil {
		return err
	}
	header := []string{"CURRENCY", "PAYMENT", "DAY", "MONTH", "GOAL", "ASKS OVER"}
	return table(budgets, "There is no budget, so every payment is denied: see `bailey money budget --help`.", header, func(b api.Budget) []string {
		n := func(minor int64) string { return money.Amount{Minor: minor, Currency: b.Currency}.Number() }
		return []string{string(b.Currency), n(b.Payment), n(b.SpentDay) + " of " + n(b.Day), n(b.SpentMonth) + " of " + n(b.Month), n(b.Goal), n(b.Confirm)}
	})
}

func payeesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "payees", Short: "List the shops that may be paid up to the threshold without asking", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		payees, err := call(cmd, api.MoneyPayees, ipc.None{})
		if err != nil {
			return err
		}
		return table(payees, "No payee is known, so every payment asks. Add one with `bailey money payees add SITE`.", []string{"PAYEE"}, func(p string) []string { return []string{p} })
	}
	change := func(use, short string, c ipc.Call[string, string], result string) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			payee, err := call(cmd, c, args[0])
			if err != nil {
				return err
			}
			return done(payee, result, payee)
		}}
	}
	cmd.AddCommand(
		change("add SITE", "Make a shop a known payee", api.MoneyPayeeAdd, "%s is a known payee. A payment to it still asks over the threshold in `bailey money budget`."),
		change("remove SITE", "Have every payment to a shop ask again", api.MoneyPayeeRemove, "Every payment to %s now asks."))
	return cmd
}

func ledgerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ledger", Short: "Show payments, refunds and the model's use", Args: cobra.NoArgs}
	asCSV := cmd.Flags().Bool("csv", false, "print it for a spreadsheet")
	reconcile := cmd.Flags().Bool("reconcile", false, "first ask the issuer for new charges and refunds")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		if *reconcile {
			if !*asJSON {
				fmt.Fprintln(os.Stderr, "Asking the issuer...")
			}
			if _, err := api.MoneyReconcile.Do(cmd.Context(), client, ipc.None{}); err != nil {
				return err
			}
		}
		var lines []money.Line
		err = api.MoneyLedger.Do(cmd.Context(), client, ipc.None{}, func(l money.Line) error { lines = append(lines, l); return nil })
		if err != nil && len(lines) == 0 {
			return err
		}
		return cmp.Or(printLedger(lines, *asCSV), err)
	}
	return cmd
}

func printLedger(lines []money.Line, asCSV bool) error {
	if asCSV {
		rows := [][]string{money.Columns()}
		for _, l := range lines {
			rows = append(rows, l.Cells())
		}
		return csv.NewWriter(os.Stdout).WriteAll(rows)
	}
	return table(lines, "The ledger is empty.", []string{"TIME", "KIND", "PAYMENT", "PAYEE", "AMOUNT", "APPROVED BY"}, func(l money.Line) []string {
		amount := l.String()
		if l.Kind == money.Model {
			amount = fmt.Sprintf("%d tokens", l.Tokens)
		}
		return []string{l.Time.Local().Format(time.DateTime), string(l.Kind), l.Payment, l.Payee, amount, l.ApprovedBy}
	})
}
