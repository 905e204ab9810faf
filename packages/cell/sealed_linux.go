package cell

import (
	"fmt"
	"slices"
	"time"

	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/letter"
	"bailey/packages/machine"
)

// A program is what one connector may run in a sealed job.
type program struct {
	connector *machine.Service
	args      []string // the connector may add more
	pack      string
	network   bool // through Sentinel, like any job's
	limit     time.Duration
}

// programs lists the sealed programs by name.
var programs = map[string]program{
	letter.Program: {connector: machine.Mail, args: []string{"/bin/mailreader"}, limit: 2 * time.Minute},
}

// seal returns the job that a connector's request stands for. It takes nothing
// of the request but its further arguments and its origin.
func seal(caller *machine.Service, asked *job.Spec) (_ *job.Spec, network bool, _ error) {
	if len(asked.Args) > 0 {
		if p, ok := programs[asked.Args[0]]; ok && p.connector == caller {
			return &job.Spec{Origin: asked.Origin, Args: slices.Concat(p.args, asked.Args[1:]), Labels: label.All, Pack: p.pack, Limit: p.limit}, p.network, nil
		}
	}
	return nil, false, fmt.Errorf("the %s service has no such sealed program", caller.Name)
}
