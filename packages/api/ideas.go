package api

import (
	"time"

	"bailey/packages/ipc"
	"bailey/packages/label"
)

// The owner's calls on ideas. "Why this?" is an idea's Why and Sources, and takes no call.
var (
	Ideas       = ipc.NewCall[ipc.None, []Idea]("store", "ideas")         // newest first, in every state
	IdeaAccept  = ipc.NewCall[string, Idea]("store", "ideas.accept")      // starts the work, once
	IdeaDismiss = ipc.NewCall[string, ipc.None]("store", "ideas.dismiss") // it is not proposed again
)

// The states of an idea.
const (
	IdeaOpen      = "open"
	IdeaDismissed = "dismissed"
	IdeaWorking   = "working"
	IdeaMet       = "met"       // the result keeps the contract, in a model's judgement
	IdeaUnmet     = "unmet"     // it does not, or the work failed
	IdeaUnchecked = "unchecked" // the work ended, and the model gave no usable judgement
)

// An Idea is an offer of work, as a contract. Its texts are a model's words.
type Idea struct {
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	State    string    `json:"state"`
	Title    string    `json:"title"`
	Get      string    `json:"get"`       // what you get
	Limits   string    `json:"limits"`    // what it will not do
	DoneWhen string    `json:"done_when"` // how to tell that it is done
	Why      string    `json:"why"`       // why you
	Sources  []Source  `json:"sources"`
	Chat     string    `json:"chat,omitempty"`  // where the work is done, once accepted
	Check    string    `json:"check,omitempty"` // why the result is met, unmet or unchecked
	Labels   label.Set `json:"labels,string"`
}

// The owner's calls on what the reviews of skills, refusals, errors and spending found.
var (
	Findings     = ipc.NewCall[ipc.None, []Finding]("store", "findings")    // the last seen first
	FindingClose = ipc.NewCall[string, ipc.None]("store", "findings.close") // it opens again if the symptom returns
	// RoutineRun runs one of Routines now, if it has anything new to read, and returns when it has ended.
	RoutineRun = ipc.NewCall[string, ipc.None]("store", "routines.run")
)

// Routines names the work that Bailey does by itself, besides the owner's tasks.
var Routines = []string{"goals", "ideas", "feed", "dream", "skills", "review"}

// The states of a finding.
const (
	FindingOpen     = "open"
	FindingProposed = "proposed" // its rule or skill waits on a card
	FindingApplied  = "applied"  // the owner allowed that card
	FindingDeclined = "declined"
	FindingClosed   = "closed"
)

// A Finding is one trouble that a review saw. Bailey counts the Symptom itself;
// Cause and Remedy are a model's words.
type Finding struct {
	ID      string    `json:"id"`
	Kind    string    `json:"kind"` // "refusal", "error", "spending" or "skill"
	Time    time.Time `json:"time"` // when it was last seen
	Symptom string    `json:"symptom"`
	Cause   string    `json:"cause"`
	Remedy  string    `json:"remedy"`
	State   string    `json:"state"`
	Change  string    `json:"change,omitempty"` // the Cedar rule, or the line for a skill, that it proposes
	Sources []Source  `json:"sources"`
	Labels  label.Set `json:"labels,string"`
}

// The store's calls for the nightly review.
var (
	TroublesSince = ipc.NewCall[int64, Troubles]("sentinel", "troubles") // from this index of the audit log on
	// RuleAdd adds Text to the policy once the owner has allowed it on a card. It fails with CodeRefused.
	RuleAdd = ipc.NewCall[Question, ipc.None]("sentinel", "policy.add")
)

// Troubles is what Sentinel knows that a review reads.
type Troubles struct {
	Refusals []Refusal `json:"refusals"` // the newest, oldest first
	Next     int64     `json:"next"`     // the index to go on from
	Budgets  []Budget  `json:"budgets"`
	Tokens   Tokens    `json:"tokens"`
}

// A Refusal is an action that did not run, without its content.
type Refusal struct {
	Index       int64     `json:"index"`
	Time        time.Time `json:"time"`
	ByOwner     bool      `json:"by_owner"` // on a card
	Destination string    `json:"destination"`
	Host        string    `json:"host,omitempty"` // if the destination is a site
	Summary     string    `json:"summary"`
	Reason      string    `json:"reason"`
	Task        string    `json:"task"`
	Labels      label.Set `json:"labels,string"`
}
