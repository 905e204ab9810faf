package api

import (
	"time"

	"bailey/packages/ipc"
	"bailey/packages/label"
)

// The owner's calls on memory.
var (
	MemorySearch  = ipc.NewCall[MemoryQuery, []MemoryHit]("store", "memory.search")
	MemoryFacts   = ipc.NewCall[FactFilter, []Fact]("store", "memory.facts")
	MemoryAdd     = ipc.NewCall[NewFact, Fact]("store", "memory.add")
	MemoryExplain = ipc.NewCall[string, FactHistory]("store", "memory.explain") // a fact's number, or words to find it by
	MemoryRead    = ipc.NewCall[string, MemoryFile]("store", "memory.read")     // "SOUL.md", "people/Ana.md", "notes/2027-01-31.md"
	MemoryWrite   = ipc.NewCall[MemoryEdit, MemoryFile]("store", "memory.write")
	MemoryName    = ipc.NewCall[string, ipc.None]("store", "memory.name") // names the agent
	MemoryPeople  = ipc.NewCall[ipc.None, []Person]("store", "memory.people")
	MemoryPage    = ipc.NewCall[Person, ipc.None]("store", "memory.page") // sets NoPage
	MemoryTidy    = ipc.NewCall[ipc.None, Tidied]("store", "memory.tidy") // the hourly pass, now
	MemoryExport  = ipc.NewDownload[ipc.None]("store", "memory.export")   // a zip archive
	// MemoryImport takes JSON Lines as its upload, and reports after each batch.
	MemoryImport = ipc.NewStream[ipc.None, Imported]("store", "memory.import")
)

// Limits of a search.
const (
	MaxQuery = 4096 // bytes
	MaxHits  = 200
)

// A MemoryQuery is a search of facts, notes, chats and files.
type MemoryQuery struct {
	Text  string `json:"text"`
	Limit int    `json:"limit,omitempty"` // 10 if zero
}

// A MemoryHit is what a search found.
type MemoryHit struct {
	Kind    string    `json:"kind"` // "message", "fact", "note" or "file"
	Text    string    `json:"text"`
	Sources []string  `json:"sources"` // message ids; of an imported message, the one that it came with
	Time    time.Time `json:"time"`
	Labels  label.Set `json:"labels,string"`
	Score   float32   `json:"score"`
	Chat    string    `json:"chat,omitempty"`    // its title
	Speaker string    `json:"speaker,omitempty"` // a name, "owner" or "assistant"
	File    string    `json:"file,omitempty"`
	Fact    *Fact     `json:"fact,omitempty"`

	// Where a message is, for ChatHistory.
	ChatID  string `json:"chat_id,omitempty"`
	Message int64  `json:"message,omitempty"`
}

// An Origin says whose word a fact is.
type Origin string

// The origins.
const (
	FromOwner     Origin = "owner"
	FromAgent     Origin = "agent"     // its own inference
	FromUntrusted Origin = "untrusted" // written after reading a page, a mail or a file
)

// FactKinds lists the kinds of fact, from the last to leave MEMORY.md to the first.
var FactKinds = []string{"rule", "health", "identity", "preference", "plan", "other"}

// A Fact is one thing that is remembered.
type Fact struct {
	ID         int64     `json:"id"`
	Text       string    `json:"text"`
	Kind       string    `json:"kind"`
	Person     string    `json:"person,omitempty"` // whose page it is on
	Origin     Origin    `json:"origin"`
	Quote      string    `json:"quote,omitempty"` // the owner's own sentences, checked against their message
	Confidence float64   `json:"confidence"`
	Times      int       `json:"times"` // how often it was said
	Labels     label.Set `json:"labels,string"`
	From       time.Time `json:"from"`
	To         time.Time `json:"to,omitzero"` // when it ended or will expire
	ReplacedBy int64     `json:"replaced_by,omitempty"`
}

// Current reports whether f holds at a time.
func (f Fact) Current(now time.Time) bool {
	return f.ReplacedBy == 0 && (f.To.IsZero() || f.To.After(now))
}

// A FactFilter selects the newest facts before a given one.
type FactFilter struct {
	History bool  `json:"history,omitempty"` // also those that have ended
	Before  int64 `json:"before,omitempty"`  // a fact's ID
	Limit   int   `json:"limit,omitempty"`   // 100 if zero
}

// A NewFact is a fact as its writer gives it.
type NewFact struct {
	Text     string  `json:"text"`
	Kind     string  `json:"kind,omitempty"`
	Person   string  `json:"person,omitempty"`
	Until    string  `json:"until,omitempty"` // its last day, as 2027-01-31
	Replaces []int64 `json:"replaces,omitempty"`
}

// A FactHistory says why a fact is believed.
type FactHistory struct {
	Fact       Fact        `json:"fact"`
	Sources    []MemoryHit `json:"sources"`  // the messages, if they are still kept
	Replaced   []Fact      `json:"replaced"` // newest first
	ReplacedBy *Fact       `json:"replaced_by,omitempty"`
}

// A MemoryFile is a Markdown view.
type MemoryFile struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// A MemoryEdit is the owner's new text for a standing file. In MEMORY.md a
// line that was taken out ends its fact, and a new line is a new fact.
type MemoryEdit struct {
	MemoryFile
	Base *string `json:"base,omitempty"` // the text that was edited, so that no other change is lost
}

// A Person is someone, or a group, with a page.
type Person struct {
	Name   string `json:"name"`
	Facts  int    `json:"facts"`
	NoPage bool   `json:"no_page,omitempty"` // nothing is filed under this name
}

// Tidied is what a pass over new messages did.
type Tidied struct {
	Messages  int `json:"messages"`
	Learned   int `json:"learned"`
	Confirmed int `json:"confirmed"`
	Ended     int `json:"ended"`
	Rejected  int `json:"rejected"` // the quote was not the owner's, or the fact held a secret
}

// Imported counts an import so far.
type Imported struct {
	Messages  int      `json:"messages"`
	Files     int      `json:"files"`
	Known     int      `json:"known"`     // skipped: imported before
	Forgotten int      `json:"forgotten"` // skipped: imported before, then forgotten
	Embedded  int      `json:"embedded"`
	Warnings  []string `json:"warnings,omitempty"`
}
