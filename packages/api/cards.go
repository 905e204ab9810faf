package api

import (
	"time"

	"bailey/packages/action"
	"bailey/packages/ipc"
	"bailey/packages/job"
)

// The owner's calls about cards, grants and the pause switch.
var (
	Cards       = ipc.NewCall[ipc.None, []Card]("sentinel", "cards")         // oldest first
	CardsWatch  = ipc.NewStream[ipc.None, []Card]("sentinel", "cards.watch") // all open cards, at once and on each change
	CardAnswer  = ipc.NewCall[Answer, ipc.None]("sentinel", "cards.answer")  // CodeNoCard if it is not open
	Grants      = ipc.NewCall[ipc.None, []Grant]("sentinel", "grants")
	GrantRevoke = ipc.NewCall[string, ipc.None]("sentinel", "grants.revoke")
	Pause       = ipc.NewCall[bool, ipc.None]("sentinel", "pause") // false resumes
	Paused      = ipc.NewCall[ipc.None, bool]("sentinel", "paused")
)

// CodeNoCard means that a card was answered already, or withdrawn.
const CodeNoCard = "no-card"

// A Card asks the owner about one action. Its texts are ready to show, as
// plain text: hidden characters are spelt out, like ⟨U+202E⟩.
type Card struct {
	// ID is cut from the hash of all that the card shows, Purpose and Waiting
	// aside, so an answer cannot reach another action than the one it was for.
	ID   string    `json:"id"`
	Time time.Time `json:"time"`

	Kind    job.Kind `json:"kind"`              // who asks
	Title   string   `json:"title,omitempty"`   // its command line or brief
	Request string   `json:"request,omitempty"` // the owner's words that started the task
	Task    string   `json:"task,omitempty"`
	Chat    string   `json:"chat,omitempty"`

	Class       action.Class `json:"class"`
	Via         action.Via   `json:"via"`
	Destination string       `json:"destination"`
	Summary     string       `json:"summary"`
	Content     string       `json:"content,omitempty"`
	Size        int64        `json:"size"`              // of the whole content, in bytes
	Partial     bool         `json:"partial,omitempty"` // Content is only the start
	Stream      bool         `json:"stream,omitempty"`  // open-ended: more follows that no card can show
	Sources     []string     `json:"sources"`           // the private sources that the job has read

	Reason    string     `json:"reason"`             // why Sentinel asks
	Warnings  []string   `json:"warnings,omitempty"` // sentences; show every one
	Lifetimes []Lifetime `json:"lifetimes"`          // the answers to offer; any duration is good where Always is

	// Screenshot is a JPEG of the page on which a browser would take the step. It is never stored, so a restart loses it.
	Screenshot []byte `json:"screenshot,omitempty"`
	// MayOrder marks a step on a page that states a price. Only an Answer with NoOrder allows it.
	MayOrder bool `json:"may_order,omitempty"`
	// Lasting marks a change or a standing brief: what it allows goes on after an answer for once.
	Lasting bool `json:"lasting,omitempty"`

	Purpose string `json:"purpose,omitempty"` // a model's words, not a fact: mark it so. It arrives later, or never
	Waiting int    `json:"waiting"`           // requests held at this card; 0 if its job is gone
}

// A Lifetime says how long an approval lasts: one of the constants, or a
// duration such as "30m", "12h" or "7d".
type Lifetime string

// The lifetimes with a name.
const (
	Once    Lifetime = "once"
	ForTask Lifetime = "task"
	ForChat Lifetime = "chat"
	Always  Lifetime = "always"
)

// An Answer is the owner's word on a card.
type Answer struct {
	ID    string   `json:"id"`
	Allow bool     `json:"allow"`
	For   Lifetime `json:"for,omitempty"` // Once if empty

	NoOrder bool `json:"no_order,omitempty"` // the owner says that the step buys nothing; see Card.MayOrder
}

// A Grant lets actions like an approved one pass without a card.
type Grant struct {
	ID          string       `json:"id"` // that of the card on which it was given
	Time        time.Time    `json:"time"`
	Class       action.Class `json:"class"`
	Via         action.Via   `json:"via"`
	Destination string       `json:"destination"`
	Sources     []string     `json:"sources"`              // a job that has read any other private source is not covered
	Stream      bool         `json:"stream,omitempty"`     // covers open-ended streams too
	Credential  bool         `json:"credential,omitempty"` // covers requests that use a stored secret too
	For         Lifetime     `json:"for"`
	Task        string       `json:"task,omitempty"`
	Chat        string       `json:"chat,omitempty"`
	Until       time.Time    `json:"until,omitzero"`
}
