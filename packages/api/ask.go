package api

import (
	"bailey/packages/action"
	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/label"
)

// Ask has Sentinel decide something that the store would do for a job. It
// waits for the owner where a card is needed, and fails with CodeRefused.
var Ask = ipc.NewCall[Question, ipc.None]("sentinel", "ask")

// A Question is an action of the store's.
type Question struct {
	Job     job.Info   `json:"job"`
	Labels  label.Set  `json:"labels"` // of whoever wrote Text; a clean brief needs no card
	Via     action.Via `json:"via"`    // action.Brief or action.Change
	Summary string     `json:"summary"`
	Text    string     `json:"text"` // the card shows all of it

	Standing bool `json:"standing,omitempty"` // the brief will run again and again, without another card
}

// TaskAnswers waits until no card of a task is open, and returns the answers
// that no job was there to hear. The store calls it to go on after a restart.
var TaskAnswers = ipc.NewCall[string, []Answered]("sentinel", "task.answers")

// Answered is a card whose job is gone. If it was allowed, the same action
// passes once without a new card.
type Answered struct {
	Summary string    `json:"summary"`
	Allowed bool      `json:"allowed"`
	Labels  label.Set `json:"labels"` // of the job that wrote Summary
}

// TaskEnd withdraws a finished task's cards and ends its grants.
var TaskEnd = ipc.NewCall[string, ipc.None]("sentinel", "task.end")

// Erase removes from cards and the audit log every target and payload that matches.
var Erase = ipc.NewCall[Erasure, int]("sentinel", "erase")

// An Erasure says what Sentinel must forget. The call returns how many records held it.
type Erasure struct {
	Phrases []string `json:"phrases,omitempty"` // any of them, in any letter case, also URL- or JSON-escaped
	Tasks   []string `json:"tasks,omitempty"`   // or all that these tasks did
	All     bool     `json:"all,omitempty"`
	DryRun  bool     `json:"dry_run,omitempty"`
}
