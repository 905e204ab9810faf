package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

const (
	healthLimit = 4 * time.Minute // less than the supervisor gives a trial
	steadyFor   = 3 * time.Second // a service that ends is started again after one
)

// checkHealth passes a release on trial whose services have opened the owner's
// data and answer, whose cell runs a job, and none of whose services ends meanwhile.
func checkHealth(ctx context.Context, client *ipc.Client) error {
	ctx, cancel := context.WithTimeoutCause(ctx, healthLimit, errors.New("its services did not get ready"))
	defer cancel()
	first, err := api.MachineStatus.Do(ctx, client, ipc.None{})
	if err != nil {
		return err
	}
	if first.Labeller != "" {
		return fmt.Errorf("its labeller does not work: %s", first.Labeller)
	}
	worked := make(chan error, 1)
	go func() {
		err := exercise(ctx, client)
		time.Sleep(steadyFor) // also after a failure, whose cause may be a service that ends
		worked <- err
	}()
	for {
		select {
		case err := <-worked:
			if ended := endedService(ctx, client, first); ended != nil {
				return ended
			}
			return err
		case <-time.After(time.Second):
			if err := endedService(ctx, client, first); err != nil {
				return err
			}
		}
	}
}

// exercise may change anything, since the trial's data is dropped.
func exercise(ctx context.Context, client *ipc.Client) error {
	if err := servicesAnswer(ctx, client); err != nil {
		return err
	}
	if _, err := api.Pause.Do(ctx, client, false); err != nil {
		return err
	}
	return api.Exec.Do(ctx, client, api.ExecRequest{Args: []string{"true"}}, func(e api.ExecEvent) error {
		if e.Exit != nil && e.Exit.Code != 0 {
			return fmt.Errorf("a job failed with code %d %s", e.Exit.Code, e.Exit.Reason)
		}
		return nil
	})
}

// endedService names a service that is not the process that it first was, with its last words.
func endedService(ctx context.Context, client *ipc.Client, first api.Machine) error {
	now, err := api.MachineStatus.Do(ctx, client, ipc.None{})
	if err != nil {
		return err
	}
	for i, s := range now.Services {
		if machine.Named(s.Name) == nil || i < len(first.Services) && s.PID == first.Services[i].PID {
			continue
		}
		lines, _ := api.Logs.Do(ctx, client, s.Name) // without them the message is only shorter
		var last strings.Builder
		for _, line := range lines[max(0, len(lines)-4):] {
			fmt.Fprintf(&last, "\n    %s", line.Text)
		}
		return fmt.Errorf("its service %s ended%s", s.Name, &last)
	}
	return nil
}
