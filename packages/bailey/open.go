package main

import (
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

func init() {
	cmd := &cobra.Command{
		Use:   "open",
		Short: "Log a browser in to the app",
		Args:  cobra.NoArgs,
	}
	logout := cmd.Flags().Bool("logout", false, "log every browser out instead")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *logout {
			none, err := call(cmd, api.Logout, ipc.None{})
			if err != nil {
				return err
			}
			return done(none, "Every browser is logged out.")
		}
		home, err := openHome()
		if err != nil {
			return err
		}
		link, err := home.LoginURL(cmd.Context())
		if err != nil {
			return err
		}
		if !*asJSON && term.IsTerminal(int(os.Stdout.Fd())) && openBrowser(home.Dir, link) != nil {
			fmt.Fprintln(os.Stderr, "Open this link in your browser. It works once.")
		}
		return done(map[string]string{"url": link}, "%s", link)
	}
	root.AddCommand(cmd)
}

// openBrowser passes the link in a private file, because every user of this
// computer can read a program's arguments.
func openBrowser(dir, link string) error {
	page := filepath.Join(dir, "open.html")
	if err := os.WriteFile(page, []byte(`<!doctype html><meta http-equiv="refresh" content="0;url=`+html.EscapeString(link)+`">`), 0o600); err != nil {
		return err
	}
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	return exec.Command(opener, page).Start()
}
