package api

import (
	"time"

	"bailey/packages/ipc"
	"bailey/packages/label"
	"bailey/packages/money"
)

// The owner's calls on goals. A goal runs nothing itself: the tasks under it do.
var (
	Goals      = ipc.NewCall[ipc.None, []Goal]("store", "goals")      // newest first
	GoalSet    = ipc.NewCall[GoalSetting, Goal]("store", "goals.set") // makes one, or changes the one that ID names
	GoalRemove = ipc.NewCall[string, ipc.None]("store", "goals.remove")
	// GoalStep starts the step that a GoalProgress.Step names, unless a newer study has replaced it.
	// A goal's ID alone names whichever is the latest. It returns the message that starts the turn, in the goal's chat.
	GoalStep = ipc.NewCall[string, Message]("store", "goals.step")
)

// The states of a goal. Only an active one is studied, and has its tasks run.
const (
	GoalActive = "active"
	GoalPaused = "paused"
	GoalDone   = "done"
)

// A Goal is something that the owner works towards.
type Goal struct {
	ID       string         `json:"id"`
	Title    string         `json:"title"`
	Detail   string         `json:"detail,omitempty"`
	State    string         `json:"state"`
	Time     time.Time      `json:"time"`
	Chat     string         `json:"chat"`             // its own side chat; what is scheduled or bought there is under the goal
	Budget   *money.Amount  `json:"budget,omitempty"` // over its whole life
	Spent    []money.Amount `json:"spent,omitempty"`  // one for each currency
	Tasks    []string       `json:"tasks,omitempty"`  // the IDs of the scheduled tasks under it
	Progress []GoalProgress `json:"progress"`         // newest first
	Labels   label.Set      `json:"labels,string"`
}

// A GoalSetting makes or changes a goal. An empty field stays as it is.
type GoalSetting struct {
	ID       string `json:"id,omitempty"`
	Title    string `json:"title,omitempty"`
	Detail   string `json:"detail,omitempty"`
	State    string `json:"state,omitempty"`
	Budget   string `json:"budget,omitempty"` // as people type it, "150" or "€150"; "none" takes it away
	Currency string `json:"currency,omitempty"`
}

// GoalProgress is what one nightly study found. Its texts are a model's words.
type GoalProgress struct {
	Time    time.Time `json:"time"`
	Text    string    `json:"text"`
	Next    string    `json:"next,omitempty"`    // the step that it proposes
	Step    string    `json:"step,omitempty"`    // names Next for GoalStep
	Started bool      `json:"started,omitempty"` // the owner has started Next
	Sources []Source  `json:"sources"`
	Labels  label.Set `json:"labels,string"`
}

// A Source is one thing that a model was shown and then cited. Bailey copies
// it from the record, so it is never the model's own account of it.
type Source struct {
	Kind      string    `json:"kind"` // "message", "fact", "goal", "result", "page", "record" or "skill"
	ID        string    `json:"id,omitempty"`
	Time      time.Time `json:"time,omitzero"`
	Text      string    `json:"text"`                // an excerpt
	URL       string    `json:"url,omitempty"`       // of a page: http or https
	Untrusted bool      `json:"untrusted,omitempty"` // not the owner's words: show it so
}

// The store's calls about what goals may spend. Such a budget only adds to the owner's others.
var (
	MoneyGoals   = ipc.NewCall[[]string, []GoalMoney]("sentinel", "money.goals") // for each of these IDs
	MoneyGoalSet = ipc.NewCall[GoalMoney, ipc.None]("sentinel", "money.goals.set")
)

// GoalMoney is a goal's own budget, and what counts against it.
type GoalMoney struct {
	Goal   string         `json:"goal"`
	Budget *money.Amount  `json:"budget,omitempty"`
	Spent  []money.Amount `json:"spent,omitempty"`
}
