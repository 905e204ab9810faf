package gateway

import (
	"context"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"time"

	"bailey/packages/api"
)

// idLength is that of a device's ID, and of the start of a token's hash that names a login.
const idLength = 10

// A device is a browser that was logged in by a code, with all that log in by its passkeys.
type device struct {
	ID       string     `json:"id"`
	Name     string     `json:"name"`
	Added    time.Time  `json:"added"`
	Seen     time.Time  `json:"seen"`
	Tokens   tickets    `json:"tokens"`
	Passkeys []*passkey `json:"passkeys,omitempty"`
}

// spent reports whether d can never log in again.
func (d *device) spent() bool {
	return len(d.Passkeys) == 0 && !slices.ContainsFunc(slices.Collect(maps.Values(d.Tokens)), ticket.valid)
}

// A session is one open call of a browser that is logged in.
type session struct {
	device string
	token  string // its hash
	end    context.CancelCauseFunc
}

type sessionKey struct{}

// sessionOf returns nil for the CLI and for a stranger.
func sessionOf(ctx context.Context) *session {
	s, _ := ctx.Value(sessionKey{}).(*session)
	return s
}

// loginName names a login for as long as its token is held.
func loginName(device, token string) string { return device + "." + token[:min(len(token), idLength)] }

// holder returns the device of a valid token, or nil. It needs l.mu.
func (l *logins) holder(token string) *device {
	for _, d := range l.devices {
		if d.Tokens[token].valid() {
			return d
		}
	}
	return nil
}

// open returns a context that has a session, if the token with that hash is
// valid, and ends when the token does. The caller calls done after the call.
func (l *logins) open(ctx context.Context, token string) (_ context.Context, done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := l.holder(token)
	if d == nil {
		return ctx, func() {}
	}
	if time.Since(d.Seen) > time.Hour {
		d.Seen = time.Now()
		if err := l.save(); err != nil {
			log.Print("note that a device was seen: ", err)
		}
	}
	s := &session{device: d.ID, token: token}
	ctx, s.end = context.WithCancelCause(context.WithValue(ctx, sessionKey{}, s))
	expiry := time.AfterFunc(time.Until(d.Tokens[token].Expires), func() { s.end(errLogin) })
	l.sessions[s] = true
	return ctx, func() {
		expiry.Stop()
		s.end(nil)
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.sessions, s)
	}
}

func (l *logins) list() []api.Device {
	l.mu.Lock()
	defer l.mu.Unlock()
	list := []api.Device{}
	for _, d := range l.devices {
		origins := []string{}
		for _, p := range d.Passkeys {
			origins = append(origins, p.Origin)
		}
		if !d.spent() {
			list = append(list, api.Device{ID: d.ID, Name: d.Name, Added: d.Added, Seen: d.Seen, Passkeys: origins})
		}
	}
	return list
}

// subscribed reports whether the login that a push account is named after is still held.
// An expired one is, while a passkey can renew it: reminders must not stop unnoticed.
func (l *logins) subscribed(account string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range l.devices {
		for token := range d.Tokens {
			if strings.HasPrefix(account, loginName(d.ID, token)+".") {
				return !d.spent()
			}
		}
	}
	return false
}

func (l *logins) end(token string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if d := l.holder(token); d != nil {
		delete(d.Tokens, token)
	}
	return l.save()
}

// revoke also ends the open codes, since the device may have made one.
func (l *logins) revoke(id string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.devices, func(d *device) bool { return d.ID == id })
	if i < 0 {
		return fmt.Errorf("no device has the ID %.20q: `bailey devices` lists them", id)
	}
	l.devices = slices.Delete(l.devices, i, i+1)
	clear(l.codes)
	return l.save()
}

func (l *logins) revokeAll() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.devices = nil
	clear(l.codes)
	return l.save()
}

// guessName reads a User-Agent, in which a browser also claims to be the ones after it.
func guessName(agent string) string {
	first := func(fallback string, pairs ...string) string {
		for pair := range slices.Chunk(pairs, 2) {
			if strings.Contains(agent, pair[0]) {
				return pair[1]
			}
		}
		return fallback
	}
	return first("Browser", "Edg", "Edge", "Firefox", "Firefox", "FxiOS", "Firefox", "Chrom", "Chrome", "CriOS", "Chrome", "Safari", "Safari") +
		first("", "iPhone", " on iPhone", "iPad", " on iPad", "Android", " on Android", "Mac OS", " on Mac", "Windows", " on Windows", "Linux", " on Linux")
}
