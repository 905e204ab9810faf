package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"rsc.io/qr"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

func init() {
	cmd := &cobra.Command{Use: "devices", Short: "List the phones and browsers that are logged in", Args: cobra.NoArgs, RunE: listDevices}
	cmd.AddCommand(&cobra.Command{
		Use: "pair [ADDRESS]", Short: "Show a QR code that logs one phone in", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := call(cmd, api.DevicePair, strings.Join(args, ""))
			if err != nil {
				return err
			}
			return show(p, func() { showLink(p) })
		},
	}, &cobra.Command{
		Use: "revoke ID", Short: "End a device's logins, passkeys and notifications", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := call(cmd, api.DeviceRevoke, args[0]); err != nil {
				return err
			}
			return done(map[string]string{"id": args[0]}, "Revoked the device %s.", args[0])
		},
	})
	root.AddCommand(cmd)
}

func listDevices(cmd *cobra.Command, _ []string) error {
	list, err := call(cmd, api.Devices, ipc.None{})
	if err != nil {
		return err
	}
	header := []string{"ID", "NAME", "LAST SEEN", "NOTIFICATIONS", "PASSKEY AT"}
	return table(list, "No device is logged in: run `bailey open`, or `bailey devices pair`.", header, func(d api.Device) []string {
		return []string{d.ID, d.Name, d.Seen.Local().Format(time.DateOnly), map[bool]string{true: "on", false: "off"}[d.Push], strings.Join(d.Passkeys, ", ")}
	})
}

// showLink prints a link, and on a terminal its QR code.
func showLink(p api.Pairing) {
	if code, err := qr.Encode(p.URL, qr.L); err == nil && term.IsTerminal(int(os.Stdout.Fd())) {
		fmt.Print(drawCode(code))
		fmt.Printf("Scan this with your phone, or open the link there. It works once, until %s.\n", p.Expires.Local().Format("15:04"))
	}
	fmt.Println(visible(p.URL))
}

// drawCode puts two rows in a line, black on white whatever the terminal's colours.
func drawCode(code *qr.Code) string {
	const margin = 4
	blocks := map[[2]bool]string{{false, false}: " ", {true, false}: "▀", {false, true}: "▄", {true, true}: "█"}
	var b strings.Builder
	for y := -margin; y < code.Size+margin; y += 2 {
		b.WriteString("\x1b[30;107m")
		for x := -margin; x < code.Size+margin; x++ {
			b.WriteString(blocks[[2]bool{code.Black(x, y), code.Black(x, y+1)}])
		}
		b.WriteString("\x1b[0m\n")
	}
	return b.String()
}
