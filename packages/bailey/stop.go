package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"bailey/image/qemu"
	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/owner"
)

const stopLimit = 2 * time.Minute

func init() {
	stop := &cobra.Command{Use: "stop", Short: "Shut the appliance down", Args: cobra.NoArgs}
	force := stop.Flags().Bool("force", false, "cut the power")
	stop.RunE = func(cmd *cobra.Command, _ []string) error { return stopAppliance(cmd.Context(), *force) }
	root.AddCommand(stop, &cobra.Command{
		Use:   "restart SERVICE",
		Short: "Kill one service, which is then started again",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := call(cmd, api.Restart, args[0]); err != nil {
				return err
			}
			return done(map[string]string{"killed": args[0]}, "Killed %s. It is back within seconds.", args[0])
		},
	})
}

func stopAppliance(ctx context.Context, force bool) error {
	dir, err := owner.Dir()
	if err != nil {
		return err
	}
	if home, err := owner.Open(dir); err == nil && home.Hosted {
		return stopHosted(ctx, home, force)
	}
	vm := vmIn(dir)
	result := map[string]bool{"was_running": vm.Running()}
	if !vm.Running() {
		return done(result, "The appliance is not running.")
	}
	if force {
		err = vm.Kill(ctx)
	} else {
		err = shutDown(ctx, vm)
	}
	if err != nil {
		return err
	}
	return done(result, "The appliance is off.")
}

func stopHosted(ctx context.Context, home *owner.Home, force bool) error {
	if force {
		return errors.New("this appliance runs elsewhere: cut its power there")
	}
	if _, err := api.PowerOff.Do(ctx, home.Client(), ipc.None{}); err != nil {
		return err
	}
	return done(map[string]bool{"was_running": true}, "The appliance is shutting down. Start it again where it is hosted.")
}

// shutDown stops the machine cleanly if it is running.
func shutDown(ctx context.Context, vm qemu.VM) error {
	if !vm.Running() {
		return nil
	}
	progress("Shutting down...")
	ctx, cancel := context.WithTimeoutCause(ctx, stopLimit, errors.New("the machine does not shut down: cut its power with `bailey stop --force`"))
	defer cancel()
	return vm.Stop(ctx)
}
