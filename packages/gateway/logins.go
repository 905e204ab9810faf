package gateway

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"bailey/packages/api"
	"bailey/packages/durable"
	"bailey/packages/ipc"
)

const (
	codeLife      = 10 * time.Minute
	tokenLife     = 30 * 24 * time.Hour
	maxGuesses    = 10 // failed logins a minute
	maxTickets    = 64 // devices, open codes, and tokens of a device; past that the oldest ends
	loginsVersion = 2

	codeTooMany = "too-many"
)

var errLogin = ipc.Errorf(api.CodeLogin, "you are not logged in: use your passkey, or run `bailey open`")

// A ticket is when a code or a token was issued and when it ends. It is not
// valid before it was issued, so a clock that steps far back prolongs nothing.
type ticket struct {
	Issued  time.Time `json:"issued"`
	Expires time.Time `json:"expires"`
}

// clockSlack allows for a clock that is corrected after the boot.
const clockSlack = 24 * time.Hour

func (t ticket) valid() bool {
	now := time.Now()
	return now.Before(t.Expires) && now.After(t.Issued.Add(-clockSlack))
}

// tickets are held by the hash of their secret.
type tickets map[string]ticket

// logins are the devices, with their codes, tokens and open calls.
type logins struct {
	path  string
	owner []byte // keys the hashes, so that a new owner key ends every login

	mu       sync.Mutex // guards the rest, and all that a device holds
	codes    tickets
	devices  []*device // oldest first
	sessions map[*session]bool
	guesses  int
	guessing time.Time // when guesses began to count
}

type loginsFile struct {
	Version int       `json:"version"`
	Owner   string    `json:"owner"` // the hash of no secret
	Devices []*device `json:"devices"`
	Tokens  tickets   `json:"tokens,omitempty"` // version 1 had no devices
}

func openLogins(path string, owner []byte) (*logins, error) {
	l := &logins{path: path, owner: owner, codes: tickets{}, sessions: map[*session]bool{}}
	var file loginsFile
	if err := durable.ReadJSON(path, loginsVersion, &file); errors.Is(err, durable.ErrDamaged) {
		return l, nil // browsers log in again
	} else if err != nil {
		return nil, err
	}
	if file.Owner == l.hash("") {
		l.devices = file.Devices
	}
	for hash, t := range file.Tokens {
		l.devices = append(l.devices, &device{ID: hash[:min(len(hash), idLength)], Name: "Browser", Added: t.Issued, Seen: t.Issued, Tokens: tickets{hash: t}})
	}
	slices.SortStableFunc(l.devices, func(a, b *device) int { return a.Added.Compare(b.Added) })
	return l, nil
}

func (l *logins) newCode() (string, ticket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.issue(l.codes, codeLife)
}

// redeem trades a code for a new device's token.
func (l *logins) redeem(code, name string) (api.LoginToken, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.codes[l.hash(code)].valid() {
		return api.LoginToken{}, l.failed("this link has been used or is too old: run `bailey open` for a new one")
	}
	delete(l.codes, l.hash(code))
	if len(l.devices) >= maxTickets {
		// Each `bailey open` adds one, and a phone that only gets pushes is never seen.
		oldest := slices.MinFunc(l.devices, func(a, b *device) int {
			return cmp.Or(min(len(a.Passkeys), 1)-min(len(b.Passkeys), 1), a.Seen.Compare(b.Seen))
		})
		l.devices = slices.DeleteFunc(l.devices, func(d *device) bool { return d == oldest })
	}
	d := &device{ID: l.hash(rand.Text())[:idLength], Name: name, Added: time.Now(), Tokens: tickets{}}
	l.devices = append(l.devices, d)
	return l.admit(d)
}

// admit gives d a token. It needs l.mu.
func (l *logins) admit(d *device) (api.LoginToken, error) {
	token, t := l.issue(d.Tokens, tokenLife)
	d.Seen = t.Issued
	return api.LoginToken{Token: token, Expires: t.Expires}, l.save()
}

// failed counts a login that failed, and says why unless there were too many.
// A right code or passkey is never refused, for behind a proxy a stranger looks
// like the owner, and neither can be guessed. It needs l.mu.
func (l *logins) failed(why string) error {
	if time.Since(l.guessing) > time.Minute {
		l.guesses, l.guessing = 0, time.Now()
	}
	if l.guesses++; l.guesses > maxGuesses {
		return ipc.Errorf(codeTooMany, "there were too many wrong logins: use your passkey, or run `bailey open` for a new link")
	}
	return ipc.Errorf(api.CodeLogin, "%s", why)
}

// issue adds a new secret to held, and makes room for it.
func (l *logins) issue(held tickets, life time.Duration) (string, ticket) {
	maps.DeleteFunc(held, func(_ string, t ticket) bool { return !t.valid() })
	if len(held) >= maxTickets {
		delete(held, slices.MinFunc(slices.Collect(maps.Keys(held)), func(a, b string) int { return held[a].Issued.Compare(held[b].Issued) }))
	}
	secret, now := rand.Text(), time.Now()
	t := ticket{now, now.Add(life)}
	held[l.hash(secret)] = t
	return secret, t
}

func (l *logins) hash(secret string) string {
	h := hmac.New(sha256.New, l.owner)
	h.Write([]byte(secret))
	return hex.EncodeToString(h.Sum(nil))
}

// save follows each change, and first ends the calls of tokens that are gone:
// a revocation holds even if the disk is full. It needs l.mu.
func (l *logins) save() error {
	l.devices = slices.DeleteFunc(l.devices, (*device).spent)
	for s := range l.sessions {
		if l.holder(s.token) == nil {
			s.end(errLogin)
		}
	}
	return durable.WriteJSON(l.path, loginsFile{Version: loginsVersion, Owner: l.hash(""), Devices: l.devices})
}
