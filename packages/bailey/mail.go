package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"bailey/packages/letter"
	"bailey/packages/letter/parse"
)

func init() {
	mail := &cobra.Command{Use: "mail", Short: "See what the agent would see of a message"}
	mail.AddCommand(&cobra.Command{
		Use: "preview FILE.eml", Short: "Show a message without its codes and sign-in links; - is standard input",
		Args: cobra.ExactArgs(1), RunE: previewMail,
	})
	root.AddCommand(mail)
}

func previewMail(_ *cobra.Command, args []string) (err error) {
	f := os.Stdin
	if args[0] != "-" {
		if f, err = os.Open(args[0]); err != nil {
			return err
		}
		defer f.Close()
	}
	raw, err := io.ReadAll(io.LimitReader(f, letter.MaxSize+1))
	if err != nil {
		return err
	}
	if len(raw) > letter.MaxSize {
		return fmt.Errorf("%s is over %d MiB, more than mail servers take: give one message, not a mailbox", args[0], letter.MaxSize>>20)
	}
	l := parse.Read(letter.Request{Raw: raw})
	if l.Problem == parse.NoHeader {
		return errors.New(args[0] + " is not a mail message: save one from your mail program as an .eml file")
	}
	l.Thread = nil
	return show(l, func() { fmt.Println(visible(l.Heading() + "\n" + l.Text)) })
}
