package mail

import (
	"bytes"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bailey/packages/api"
	"bailey/packages/testworld"
)

func (r *rig) watch(a api.Connecting[api.MailSetting]) {
	a.Watch = true
	do(r, api.MailConnect, a)
	r.awaitPosition("last")
}

func (r *rig) awaitPosition(text string) {
	testworld.Eventually(r.t, "the inbox is watched", func() bool {
		data, _ := os.ReadFile(r.config.Dir + "/inbox-" + owner + ".json")
		return strings.Contains(string(data), text)
	})
}

func (r *rig) awaitTriggers(n int) string {
	r.t.Helper()
	testworld.Eventually(r.t, "new mail is announced", func() bool { return len(r.heard(&r.triggers)) >= n })
	got := r.heard(&r.triggers)
	if len(got) != n {
		r.t.Errorf("want %d triggers: %q", n, got)
	}
	return strings.Join(got, "\n")
}

func TestNewMailIsAnnouncedOnceThoughIdleGoesMute(t *testing.T) {
	r := connected(t)
	r.config.Patience = time.Second
	r.restart()
	var mute atomic.Bool
	a := r.account(owner)
	a.Setting.IMAP.Host = between(t, r.IMAPS, func(fromServer bool, data []byte) ([]byte, bool) {
		if bytes.Contains(data, []byte("Dovecot")) { // a new connection's greeting
			mute.Store(false)
		}
		if fromServer && mute.Load() {
			data = nil
		}
		return data, true
	})
	r.deliver("Old", "x")
	r.watch(a)
	r.deliver("One", "Your code is 418205")
	want(t, r.awaitTriggers(1), "One", "!418205", "!Old")
	mute.Store(true)
	r.deliver("Two", "x")
	r.awaitTriggers(2)
	r.awaitPosition(`"last":3`)
	r.stop()
	r.deliver("Three", "x")
	r.restart()
	want(t, r.awaitTriggers(3), "Two", "Three")
}
