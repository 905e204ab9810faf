package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

func init() {
	cmd := &cobra.Command{Use: "chats", Short: "List the chats; each has its own context, and all share one memory", Args: cobra.NoArgs, RunE: listChats}
	cmd.AddCommand(deleteChatCmd(),
		&cobra.Command{Use: "new TITLE", Short: "Start a side chat", Args: cobra.MinimumNArgs(1), RunE: newChat},
		&cobra.Command{Use: "rename ID TITLE", Short: "Give a chat another title", Args: cobra.MinimumNArgs(2), RunE: renameChat})
	root.AddCommand(cmd)
}

func listChats(cmd *cobra.Command, _ []string) error {
	chats, err := call(cmd, api.ChatsList, ipc.None{})
	if err != nil {
		return err
	}
	return table(chats, "There are no chats.", []string{"ID", "KIND", "LAST", "TITLE"}, func(c api.Chat) []string {
		last := "-"
		if !c.Last.IsZero() {
			last = localDay(c.Last)
		}
		return []string{c.ID, string(c.Kind), last, c.Title}
	})
}

func newChat(cmd *cobra.Command, args []string) error {
	c, err := call(cmd, api.ChatsCreate, strings.Join(args, " "))
	if err != nil {
		return err
	}
	return done(c, "Talk in it with: bailey chat --chat %s", c.ID)
}

func renameChat(cmd *cobra.Command, args []string) error {
	c := api.Chat{ID: args[0], Title: strings.Join(args[1:], " ")}
	if _, err := call(cmd, api.ChatsRename, c); err != nil {
		return err
	}
	return done(map[string]string{"id": c.ID, "title": c.Title}, "Renamed.")
}

func deleteChatCmd() *cobra.Command {
	var forget bool
	cmd := forgetting(&cobra.Command{Use: "delete ID", Short: "Erase a chat, or empty the main one", Args: cobra.ExactArgs(1)},
		func(cmd *cobra.Command, args []string) (api.Forgetting, error) {
			request := api.Forgetting{Chat: args[0], KeepLearned: !forget}
			if cmd.Flags().Changed("forget") {
				return request, nil
			}
			plan, err := call(cmd, api.ForgetPlan, api.Forgetting{Chat: args[0]})
			if learned := plan.Found["fact"] + plan.Found["note"]; err == nil && learned > 0 {
				if !term.IsTerminal(int(os.Stdin.Fd())) || cmd.Flags().Changed("yes") {
					return request, errors.New("facts or notes were learned from this chat: add --forget to erase them too, or --forget=false to keep them")
				}
				request.KeepLearned = !agrees(fmt.Sprintf("Also forget the %d facts and notes that were learned from it?", learned))
			}
			return request, err
		})
	cmd.Flags().BoolVar(&forget, "forget", false, "also forget what was learned from it")
	return cmd
}
