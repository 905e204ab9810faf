// Package action is what Sentinel decides: one thing that a job wants done
// outside the cell.
package action

import (
	"context"
	"crypto/sha256"

	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/money"
)

// A Class says how much an action can do.
type Class string

// The classes.
const (
	Read  Class = "read"
	Write Class = "write"
	Send  Class = "send"
	Pay   Class = "pay"
)

// Via says how an action travels.
type Via string

// The ways.
const (
	HTTP      Via = "http"
	HTTPS     Via = "https"
	TCP       Via = "tcp"
	Connector Via = "connector" // Target.Host is the connector's name
	Brief     Via = "brief"     // a text released to a clean errand
	Change    Via = "change"    // a change inside the appliance that needs the owner's word
)

// MaxPayload is how much of an action's content a card shows and the audit log keeps.
const MaxPayload = 64 << 10

// An Action is a request to be decided.
type Action struct {
	Job    job.Info
	Labels label.Set // read after the payload was received
	Class  Class
	Via    Via
	Target Target

	Summary string // one line: "GET /path?query", or a connector's call
	Payload []byte // exactly what would leave, placeholders unswapped, up to MaxPayload
	Size    int64  // of the whole payload

	// Digest covers the whole payload, or an effect's prepared form. A payload
	// needs it only when Size is over len(Payload) and the action is not a Stream.
	Digest [sha256.Size]byte

	Stream     bool // more bytes follow, which no card can show
	Credential bool // a placeholder in it would be swapped
	Once       bool // no grant covers it
	Standing   bool // a brief that will run again and again

	Payment *money.Payment // for class Pay, which is denied without one; the payload spells it out

	Screenshot []byte // a JPEG for the card alone: no record keeps it
	MayOrder   bool   // the owner must say that it is no order

	Known label.Set // private sources that a read through this connector may disclose
}

// A Refusal is Sentinel's no. It tells the job why, and what to do instead.
type Refusal struct {
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// A Site is a host and port that the owner named.
type Site struct {
	Target Target `json:"target"`
	CA     string `json:"ca,omitempty"` // PEM; trusted for this site only
}

// A Gate decides actions. Sentinel is the only one.
type Gate interface {
	// Authorize decides a, records it, and returns nil if it may run. It
	// blocks while a card is open, with the job's time limit held. It keeps
	// no reference to a or its payload.
	Authorize(ctx context.Context, a *Action, entry label.Entry) error

	// Asks reports whether a would now be held at a card. It records nothing.
	Asks(a *Action) bool

	// Refuse records that a was stopped for a reason outside the policy, such
	// as the address that its name led to, and returns the *Refusal.
	Refuse(a *Action, reason string) error

	// Site returns the owner's entry for t.
	Site(t Target) (Site, bool)

	// Account returns the label that replies from t carry when a credential was used.
	Account(t Target) (label.Set, error)

	// Epoch changes whenever something allowed may have become forbidden: a
	// pause, a revoked or expired grant, a new policy. An open stream is
	// decided again when the epoch or its job's labels have changed.
	Epoch() uint64
}
