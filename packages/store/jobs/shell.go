package jobs

import (
	"context"
	"errors"
	"fmt"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/tool"
)

const (
	// MaxTitle bounds the command line or brief that cards show of a job.
	MaxTitle = 2000
	// maxOutput is how much a model's job may print before it is ended.
	maxOutput = 64 << 20
)

var errFlood = fmt.Errorf("it printed over %d MiB and was ended: send long output to a file", maxOutput>>20)

// Output keeps what a model will read of a job's output, and ends a job that never stops printing.
type Output struct{ clip.Buffer }

// NewOutput returns an Output that keeps limit bytes.
func NewOutput(limit int) *Output { return &Output{clip.Buffer{Limit: limit}} }

func (o *Output) Write(p []byte) (int, error) {
	if o.Size() > maxOutput {
		return 0, errFlood
	}
	return o.Buffer.Write(p)
}

// Shell returns the tool that runs a model's command in a job of its own. The
// job starts with the labels of the agent that wrote the command.
func Shell(cell Cell) tool.Tool {
	return tool.New("shell",
		"Run a shell command in /workspace, for up to 10 minutes. There are the core utilities, awk (--csv reads quoted CSV), jq, tar, unzip "+
			"and fetch (like curl), but no Python or other programs without a pack.",
		`"command":{"type":"string"},"pack":{"type":"string","description":"only for a program from an installed pack"}`,
		[]string{"command"},
		func(ctx context.Context, c tool.Call, args struct{ Command, Pack string }) (string, label.Set, error) {
			spec := job.Spec{
				Origin: c.Job.Origin, Args: []string{"/bin/sh", "-c", args.Command},
				Dir: "/workspace", Labels: c.Labels, Areas: true, Pack: args.Pack,
			}
			spec.Kind, spec.Title = job.Tool, clip.Middle(args.Command, MaxTitle)
			output := NewOutput(api.MaxResult - 1024) // the rest is for how it ended
			exit, labels, err := cell.Run(ctx, spec, nil, output, output)
			switch {
			case err != nil:
				return "", 0, err // it never started, and so has read nothing
			case output.Size() > maxOutput:
				err = errFlood
			case exit.Reason != "":
				err = errors.New(exit.Reason)
			case exit.Code != 0:
				err = fmt.Errorf("exit code %d", exit.Code)
			}
			return output.String(), labels, err
		})
}

// Packs returns the part of the system prompt that names the installed packs, if there are any.
func Packs(ctx context.Context, services *ipc.Client) ([]string, error) {
	packs, err := api.PackList.Do(ctx, services, ipc.None{})
	if err != nil || len(packs) == 0 {
		return nil, err
	}
	text := "Packs, for the shell tool's pack argument:"
	for _, p := range packs {
		text += fmt.Sprintf("\n- %s: %s", p.Name, clip.Line(p.Source, 200))
	}
	return []string{text}, nil
}
