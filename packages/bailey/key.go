package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bailey/packages/owner"
)

func init() {
	cmd := &cobra.Command{Use: "key", Short: "Protect or replace the keys that open your appliance"}
	cmd.AddCommand(protectCommand(), secureBootCommand(),
		installCommand("rotate", "Replace your keys, so that a lost computer or copy opens nothing. It is an update", true),
		&cobra.Command{Use: "recovery", Short: "Replace the recovery key", Args: cobra.NoArgs, RunE: replaceRecoveryKey})
	root.AddCommand(cmd)
}

func protectCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "protect", Short: "Choose what unlocking and updating need besides this computer", Args: cobra.NoArgs}
	cmd.Flags().Bool("passphrase", false, "a passphrase, from a prompt or standard input")
	file := cmd.Flags().String("identity", "", "the age identity in `FILE`: a plain one, one under a passphrase, or a plugin's, such as a hardware key")
	none := cmd.Flags().Bool("none", false, "nothing")
	cmd.MarkFlagsOneRequired("passphrase", "identity", "none")
	cmd.MarkFlagsMutuallyExclusive("passphrase", "identity", "none")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		home, err := createHome()
		if err != nil {
			return err
		}
		home.Passphrase = askPassphrase
		guard, ask := &owner.Guard{}, choosePassphrase
		if *none {
			guard = nil
		} else if *file != "" {
			ask = askPassphrase
			if guard.File, err = filepath.Abs(*file); err != nil {
				return err
			}
		}
		if err := home.Protect(cmd.Context(), guard, ask); err != nil {
			return err
		}
		result := map[string]*owner.Guard{"guard": guard}
		if guard == nil {
			return done(result, "This computer unlocks and updates with nothing more.")
		}
		return done(result, "Unlocking and updating now need %s. Older copies of %s do not: `bailey key rotate` retires them.", guard, home.Dir)
	}
	return cmd
}

func replaceRecoveryKey(cmd *cobra.Command, _ []string) error {
	home, err := openHome()
	if err != nil {
		return err
	}
	home.Passphrase = askPassphrase
	key, err := home.ReplaceRecoveryKey(cmd.Context(), showRecoveryKey)
	if err != nil {
		return err
	}
	return done(map[string]string{"recovery_key": key}, "The old recovery key alone no longer opens this disk. With a copy of the disk or a backup from before now it still does, so keep it secret.")
}

// pipedLines gives a script's passphrases, one a line.
var pipedLines = bufio.NewScanner(os.Stdin)

func askPassphrase(of string) (string, error) {
	return readPassphrase(fmt.Sprintf("Passphrase of %s: ", visible(of)))
}

func readPassphrase(prompt string) (passphrase string, err error) {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		passphrase, err = promptHidden(prompt)
	} else if pipedLines.Scan() {
		passphrase = pipedLines.Text()
	}
	if err == nil && strings.TrimSpace(passphrase) == "" {
		err = errors.New("no passphrase was given: type it at the prompt, or pass it on standard input")
	}
	return passphrase, err
}

func choosePassphrase(string) (string, error) {
	passphrase, err := readPassphrase("New passphrase: ")
	if err != nil || !term.IsTerminal(int(os.Stdin.Fd())) {
		return passphrase, err
	}
	again, err := readPassphrase("The same again: ")
	if err == nil && again != passphrase {
		err = errors.New("the two differ, and nothing was changed: try again")
	}
	return passphrase, err
}
