package api

import (
	"bailey/packages/ipc"
	"bailey/packages/job"
)

// Exec runs a clean job for the owner. The upload is its input.
var Exec = ipc.NewStream[ExecRequest, ExecEvent]("store", "exec")

// An ExecRequest is the owner's command.
type ExecRequest struct {
	Args    []string `json:"args"`
	Env     []string `json:"env,omitempty"`
	Pack    string   `json:"pack,omitempty"`
	Home    string   `json:"home,omitempty"`
	Seconds int      `json:"seconds,omitempty"`
}

// An ExecEvent is output, or at last the exit.
type ExecEvent struct {
	Stdout []byte    `json:"stdout,omitempty"`
	Stderr []byte    `json:"stderr,omitempty"`
	Exit   *job.Exit `json:"exit,omitempty"`
}

// Freeze stops every job where it is, or lets them go on.
var Freeze = ipc.NewCall[bool, ipc.None]("supervisor", "freeze")

// AreasScrub makes what was deleted from the areas, and every kept home,
// unrecoverable. It kills all jobs first.
var AreasScrub = ipc.NewCall[ipc.None, ipc.None]("supervisor", "areas.scrub")

// AreasDamaged names the areas that started empty because their image was
// damaged. The image is kept for repair until the next scrub.
var AreasDamaged = ipc.NewCall[ipc.None, []string]("supervisor", "areas.damaged")

// The kept homes of `bailey exec --home`.
var (
	Homes      = ipc.NewCall[ipc.None, []string]("supervisor", "homes")
	HomeRemove = ipc.NewCall[string, ipc.None]("supervisor", "homes.remove")
)
