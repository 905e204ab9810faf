// Package label says what a job has read. Labels belong to a whole job and
// only grow.
package label

import "math/bits"

// A Set of labels. Its bits are a stored format: never renumber them.
type Set uint64

// The fixed labels. All but Untrusted are private.
const (
	Untrusted Set = 1 << iota // has read words that are not the owner's
	Chat
	Memory
	Files
	Workspace // may hold whatever any job has read
	Mail
	Calendar
	Money
	Accounts // an account that has no bit of its own
)

// All is what a job that cannot be tracked counts as.
const All = ^Set(0)

// MaxAccounts is how many accounts get a bit of their own.
const MaxAccounts = 64 - firstAccount

const firstAccount = 16

var names = []string{"untrusted", "chat", "memory", "files", "workspace", "mail", "calendar", "money", "accounts"}

// Account is the label of the nth account. Sentinel numbers the accounts, and
// never gives a number twice.
func Account(n int) Set {
	if n < 0 || n >= MaxAccounts {
		return Accounts
	}
	return 1 << (firstAccount + n)
}

// Private returns the private labels in s.
func (s Set) Private() Set { return s &^ Untrusted }

// Clean reports whether s has no private label.
func (s Set) Clean() bool { return s.Private() == 0 }

// Has reports whether s holds every label of other.
func (s Set) Has(other Set) bool { return s&other == other }

// Names spells out s. The nth of hosts names the nth account.
func (s Set) Names(hosts []string) []string {
	out := []string{}
	for ; s != 0; s &= s - 1 {
		switch bit := bits.TrailingZeros64(uint64(s)); {
		case bit < len(names):
			out = append(out, names[bit])
		case bit >= firstAccount && bit-firstAccount < len(hosts):
			out = append(out, "account:"+hosts[bit-firstAccount])
		}
	}
	return out
}

// Named returns the fixed label of that name.
func Named(name string) (Set, bool) {
	for bit, n := range names {
		if n == name {
			return 1 << bit, true
		}
	}
	return 0, false
}
