package api

import (
	"bailey/packages/action"
	"bailey/packages/ipc"
	"bailey/packages/job"
)

// The owner's calls about named sites and rules.
var (
	Sites      = ipc.NewCall[ipc.None, []action.Site]("sentinel", "sites")
	SiteAdd    = ipc.NewCall[SiteSetting, action.Site]("sentinel", "sites.add")
	SiteRemove = ipc.NewCall[string, action.Target]("sentinel", "sites.remove")

	PolicyGet     = ipc.NewCall[ipc.None, string]("sentinel", "policy")
	PolicySet     = ipc.NewCall[string, int]("sentinel", "policy.set")               // returns how many rules it has
	PolicyExplain = ipc.NewCall[Supposed, Explanation]("sentinel", "policy.explain") // runs and records nothing
)

// A SiteSetting names a site.
type SiteSetting struct {
	Address string `json:"address"`      // HOST:PORT, as the owner typed it
	CA      string `json:"ca,omitempty"` // PEM
}

// Supposed is an action that nobody has asked for.
type Supposed struct {
	job.Origin
	Class      action.Class  `json:"class"`
	Via        action.Via    `json:"via"`
	Target     action.Target `json:"target"`
	Summary    string        `json:"summary"`
	Labels     []string      `json:"labels,omitempty"`
	Stream     bool          `json:"stream,omitempty"`
	Credential bool          `json:"credential,omitempty"`
	Policy     *string       `json:"policy,omitempty"` // rules to try in place of those in force
}

// An Explanation is a verdict and the checks that led to it.
type Explanation struct {
	Verdict string  `json:"verdict"` // allow, ask, deny, or wait while paused
	Reason  string  `json:"reason"`
	Checks  []Check `json:"checks"`
}

// A Check is one opinion on an action.
type Check struct {
	By      string `json:"by"` // table, rule, grant or pause
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
}
