package cell

import (
	"fmt"
	"slices"
	"time"

	"bailey/packages/api"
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
	"browser":      {connector: machine.Browser, args: []string{"/bin/sh", "-ec", chromium, "sh"}, pack: api.BrowserPack, network: true, limit: time.Hour},
}

// chromium starts with an empty profile that trusts Sentinel's authority.
const chromium = `mkdir -p /tmp/.pki/nssdb
certutil -d sql:/tmp/.pki/nssdb -A -n Sentinel -t C,, -i ` + job.CAFile + `
exec /usr/lib/chromium/chromium-headless-shell --user-data-dir=/tmp/profile "$@"`

// seal returns the job that a connector's request stands for. It takes nothing
// of the request but its further arguments and its origin.
func seal(caller *machine.Service, asked *job.Spec) (_ *job.Spec, network bool, _ error) {
	if len(asked.Args) > 0 {
		if p, ok := programs[asked.Args[0]]; ok && p.connector == caller {
			spec := &job.Spec{Origin: asked.Origin, Args: slices.Concat(p.args, asked.Args[1:]), Labels: label.All, Pack: p.pack, Limit: p.limit}
			if caller == machine.Browser { // it adds its errand's labels
				spec.Kind, spec.Labels = job.Browser, label.Untrusted
			}
			return spec, p.network, nil
		}
	}
	return nil, false, fmt.Errorf("the %s service has no such sealed program", caller.Name)
}
