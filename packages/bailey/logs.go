package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bailey/packages/api"
	"bailey/packages/owner"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:   "logs [SERVICE|console]",
		Short: "Show what the services have printed since the start; console works also while it is locked or off",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := strings.Join(args, "")
			if name == "console" {
				return showConsole()
			}
			lines, err := call(cmd, api.Logs, name)
			if err != nil {
				return fmt.Errorf("%w\n`bailey logs console` works at any time", err)
			}
			return show(lines, func() {
				for _, line := range lines {
					fmt.Println(line.Time.Local().Format(time.TimeOnly), visible(line.Service+": "+line.Text))
				}
			})
		},
	})
}

// screenCodes are how the firmware clears the screen and ends its lines.
var screenCodes = regexp.MustCompile("\x1b\\[[0-9;=]*[A-Za-z]|\r")

func showConsole() error {
	dir, err := owner.Dir()
	if err != nil {
		return err
	}
	if home, err := owner.Open(dir); err == nil && home.Hosted {
		return errors.New("this appliance runs elsewhere: its console is its screen, or the serial port that its host shows")
	}
	data, err := os.ReadFile(vmIn(dir).Console())
	if errors.Is(err, os.ErrNotExist) {
		return owner.ErrNoAppliance
	} else if err != nil {
		return err
	}
	text := screenCodes.ReplaceAllString(string(data), "")
	lines := []map[string]string{}
	for line := range strings.Lines(text) {
		lines = append(lines, map[string]string{"service": "console", "text": strings.TrimSuffix(line, "\n")})
	}
	return show(lines, func() { fmt.Print(visible(text)) })
}
