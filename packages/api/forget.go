package api

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"bailey/packages/ipc"
)

// The owner's calls to forget. Show the plan, have it confirmed, then Forget.
var (
	ForgetPlan     = ipc.NewCall[Forgetting, Plan]("store", "forget.plan")
	Forget         = ipc.NewCall[Forgetting, Receipt]("store", "forget") // goes on if the caller leaves
	ForgetReceipts = ipc.NewCall[ipc.None, []Receipt]("store", "forget.receipts")
)

// A Forgetting names what to erase: one of Text, Chat and Everything.
type Forgetting struct {
	Text         string `json:"text,omitempty"`
	KeepMessages bool   `json:"keep_messages,omitempty"` // the owner can still read them; no model or search does
	KeepFiles    bool   `json:"keep_files,omitempty"`    // the owner's uploads

	Chat        string `json:"chat,omitempty"` // delete it, or empty the main chat
	KeepLearned bool   `json:"keep_learned,omitempty"`

	Everything bool `json:"everything,omitempty"`
}

// A Tally counts things by their singular name: "fact", "message" and so on.
type Tally map[string]int

func (t Tally) String() string {
	var parts []string
	for _, what := range slices.Sorted(maps.Keys(t)) {
		switch n := t[what]; {
		case n == 1:
			parts = append(parts, "1 "+what)
		case strings.HasSuffix(what, "y"):
			parts = append(parts, fmt.Sprintf("%d %sies", n, strings.TrimSuffix(what, "y")))
		default:
			parts = append(parts, fmt.Sprintf("%d %ss", n, what))
		}
	}
	if parts == nil {
		return "nothing"
	}
	return strings.Join(parts, ", ")
}

// A Plan is what a forgetting would erase.
type Plan struct {
	Found      Tally       `json:"found"`
	Entries    []PlanEntry `json:"entries"` // the first of each kind
	Also       []string    `json:"also"`    // what every forgetting clears
	OutOfReach []string    `json:"out_of_reach"`
}

// A PlanEntry is one thing that would be erased.
type PlanEntry struct {
	What string `json:"what"`
	Text string `json:"text"` // one short line
}

// String is the plan for the owner to confirm.
func (p Plan) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Found %s.\n", p.Found)
	for _, e := range p.Entries {
		fmt.Fprintf(&b, "  %s: %s\n", e.What, e.Text)
	}
	return b.String() + list("It also:", p.Also) + list("Out of reach:", p.OutOfReach)
}

// A Receipt records a forgetting, without its words.
type Receipt struct {
	ID         int64     `json:"id"`
	Time       time.Time `json:"time"`
	Done       bool      `json:"done"` // erased, checked again, and the old keys destroyed
	Erased     Tally     `json:"erased"`
	Remaining  Tally     `json:"remaining,omitempty"` // what the second check still found
	OutOfReach []string  `json:"out_of_reach"`

	Finished time.Time `json:"finished,omitzero"` // a backup from before then may hold what was erased
	Backups  string    `json:"backups,omitempty"` // what becomes of the scheduled backups, if there are any
}

func (r Receipt) String() string {
	state := "Checked again and found nothing. The old keys are destroyed."
	switch {
	case !r.Done:
		state = "Not finished yet: Bailey keeps trying."
	case len(r.Remaining) > 0:
		state = fmt.Sprintf("The second check still found %s: forget it again.", r.Remaining)
	}
	return fmt.Sprintf("Receipt %d: erased %s.\n%s\n%s", r.ID, r.Erased, strings.TrimSpace(state+"\n"+r.Backups), list("Out of reach:", r.OutOfReach))
}

func list(title string, lines []string) string {
	return strings.Join(append([]string{title}, lines...), "\n  - ") + "\n"
}
