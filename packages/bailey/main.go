// Command bailey is the owner's command line.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Each file adds its own commands to root.
var root = &cobra.Command{
	Use:           "bailey",
	Short:         "Run and talk to your personal agent",
	SilenceUsage:  true,
	SilenceErrors: true,
}

var asJSON = root.PersistentFlags().Bool("json", false, "print JSON")

// An exitCode ends the program with that code and no message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := root.ExecuteContext(ctx)
	stop()
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bailey:", visible(err.Error()))
		os.Exit(1)
	}
}
