package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
	"bailey/packages/job"
)

const maxSeconds = 30 * 24 * 60 * 60

// NewTask returns the name of a new task.
func NewTask() string { return strings.ToLower(rand.Text()[:16]) }

// Exec returns the handler of api.Exec.
func Exec(cell Cell, services *ipc.Client) func(context.Context, api.ExecRequest, func(api.ExecEvent) error) error {
	return func(ctx context.Context, r api.ExecRequest, emit func(api.ExecEvent) error) error {
		spec, err := execSpec(r)
		if err != nil {
			return err
		}
		// The owner does not wait for this, also not for a Sentinel that is down.
		defer func() { go EndTask(context.WithoutCancel(ctx), services, spec.Task) }()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go keepAlive(ctx, cancel, emit)
		exit, _, err := cell.Run(ctx, spec, ipc.Body(ctx),
			writer(func(p []byte) error { return emit(api.ExecEvent{Stdout: p}) }),
			writer(func(p []byte) error { return emit(api.ExecEvent{Stderr: p}) }))
		if err != nil {
			return err
		}
		return emit(api.ExecEvent{Exit: &exit})
	}
}

func execSpec(r api.ExecRequest) (job.Spec, error) {
	if len(r.Args) == 0 {
		return job.Spec{}, errors.New("give a command, like `bailey exec -- ls /files`")
	}
	if r.Seconds < 0 || r.Seconds > maxSeconds {
		return job.Spec{}, errors.New("give a time limit between a second and 30 days")
	}
	for _, setting := range r.Env {
		if strings.Index(setting, "=") < 1 {
			return job.Spec{}, fmt.Errorf("%q is not a setting: write it like NAME=value", setting)
		}
	}
	return job.Spec{
		Origin: job.Origin{Kind: job.Exec, Task: NewTask(), Title: clip.Middle(strings.Join(r.Args, " "), MaxTitle)},
		Args:   r.Args, Env: r.Env, Areas: true, Pack: r.Pack, Home: r.Home, Limit: time.Duration(r.Seconds) * time.Second,
	}, nil
}

// keepAlive sends empty events. While a job leaves its input unread, only a
// write can show that the owner has hung up.
func keepAlive(ctx context.Context, gone func(), emit func(api.ExecEvent) error) {
	defer gone()
	for emit(api.ExecEvent{}) == nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * time.Second):
		}
	}
}

type writer func([]byte) error

func (w writer) Write(p []byte) (int, error) { return len(p), w(p) }
