package api

import (
	"time"

	"bailey/packages/ipc"
)

// The owner's view of the machine, and its switches.
var (
	MachineStatus = ipc.NewCall[ipc.None, Machine]("supervisor", "status")
	// Logs returns the latest lines of the named service, or with "" of all, oldest first.
	Logs = ipc.NewCall[string, []LogLine]("supervisor", "logs")
	// Restart kills the named service with SIGKILL. It is started again a second later.
	Restart = ipc.NewCall[string, ipc.None]("supervisor", "restart")
	// PowerOff and Reboot answer first, and then close the volume.
	PowerOff = ipc.NewCall[ipc.None, ipc.None]("supervisor", "poweroff")
	Reboot   = ipc.NewCall[ipc.None, ipc.None]("supervisor", "reboot")
)

// Machine is the state of the appliance.
type Machine struct {
	Version  string          `json:"version"`           // a digest of the image, less the owner's keys
	Released time.Time       `json:"released,omitzero"` // when the release's source was committed, if that is known
	Locked   bool            `json:"locked"`
	Labeller string          `json:"labeller,omitempty"` // why it does not work; then every job counts as fully labelled
	Uptime   float64         `json:"uptime"`             // seconds
	Memory   Space           `json:"memory"`
	Disk     []Space         `json:"disk"` // the volume, then its areas
	Services []ServiceStatus `json:"services"`
}

// Space is how full something is, in bytes.
type Space struct {
	Name  string `json:"name"`
	Used  uint64 `json:"used"`
	Total uint64 `json:"total"`
}

// A ServiceStatus describes one supervised process.
type ServiceStatus struct {
	Name    string    `json:"name"`
	Running bool      `json:"running"`
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
	Memory  uint64    `json:"memory"` // resident bytes that it shares with no other process
}

// A LogLine is one line that a service printed.
type LogLine struct {
	Time    time.Time `json:"time"`
	Service string    `json:"service"`
	Text    string    `json:"text"`
}
