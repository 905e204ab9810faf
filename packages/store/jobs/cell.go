// Package jobs starts the store's jobs: the owner's commands and the agent's.
package jobs

import (
	"context"
	"io"
	"log"
	"os"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/label"
)

// Agent is the program of turns and errands, as a job sees it.
const Agent = "/bin/agent"

// A Cell starts jobs, as package job does.
type Cell struct {
	Start func(ctx context.Context, spec job.Spec, files ...*os.File) (job.Info, Running, error)
	Run   func(ctx context.Context, spec job.Spec, stdin io.Reader, stdout, stderr io.Writer) (job.Exit, label.Set, error)
}

// Running is a *job.Job.
type Running interface {
	Add(label.Set) (label.Set, error)
	Labels() label.Set
	Wait() job.Exit
	Close()
}

// Local returns this machine's cell.
func Local() Cell {
	return Cell{Run: job.Run, Start: func(ctx context.Context, spec job.Spec, files ...*os.File) (job.Info, Running, error) {
		j, err := job.Start(ctx, spec, files...)
		if err != nil {
			return job.Info{}, nil, err
		}
		return j.Info, j, nil
	}}
}

// EndTask has Sentinel withdraw a task's cards and end its grants.
func EndTask(ctx context.Context, services *ipc.Client, task string) {
	if _, err := ipc.Retry(ctx, func() (ipc.None, error) { return api.TaskEnd.Do(ctx, services, task) }); err != nil {
		log.Printf("end task %s: %v", task, err)
	}
}
