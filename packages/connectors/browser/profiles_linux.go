package browser

import (
	"context"
	"encoding/json"
	"log"
	"slices"
	"strings"
	"sync"

	"bailey/packages/api"
	"bailey/packages/connectors/account"
	"bailey/packages/connectors/browser/driver"
)

// Together they fit in one value of the vault.
const (
	maxProfiles = 30
	maxProfile  = 32 << 10
)

// A profile is what is kept of a login's browser: its site's cookies. They sign in, so they are kept as the password is.
type profile struct {
	Site    string          `json:"site"`
	User    string          `json:"user"`
	Cookies []driver.Cookie `json:"cookies"`
}

func of(login api.SiteLogin) func(profile) bool {
	return func(p profile) bool { return p.Site == login.Site && p.User == login.User }
}

type profiles struct {
	mu     sync.Mutex
	stored account.Setting[[]profile] // the one last changed last
	era    int                        // a browser from before a drop keeps nothing
}

// all returns a copy. It needs p.mu.
func (p *profiles) all(ctx context.Context) ([]profile, error) {
	stored, err := p.stored.Get(ctx)
	if stored == nil {
		return nil, err
	}
	return slices.Clone(*stored), err
}

func (p *profiles) drop(ctx context.Context, match func(profile) bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.era++
	all, err := p.all(ctx)
	if err != nil || !slices.ContainsFunc(all, match) {
		return err
	}
	return p.stored.Put(ctx, new(slices.DeleteFunc(all, match)))
}

// restore gives a new browser its login's profile. It then counts as signed in.
func (m *mandate) restore(ctx context.Context) error {
	p := &m.broker.profiles
	p.mu.Lock()
	all, err := p.all(ctx)
	m.era = p.era
	p.mu.Unlock()
	i := slices.IndexFunc(all, of(m.login))
	if i < 0 {
		return err
	}
	m.restored, m.stage = true, signedIn
	if err := m.SetCookies(ctx, all[i].Cookies); err != nil {
		log.Print("restore a profile: it is dropped") // the error could quote a cookie
		return m.startOver(ctx)
	}
	return nil
}

// startOver drops a profile that no longer signs in. The password goes unasked
// only to a site that does not know the browser, where it can confirm no order.
func (m *mandate) startOver(ctx context.Context) error {
	if err := m.broker.profiles.drop(ctx, of(m.login)); err != nil {
		return err
	}
	return m.end("nothing was filled: go to the site again, and then sign in. The last visit's cookies had to be dropped")
}

// keep stores the profile. A failure only costs a sign-in.
func (m *mandate) keep(ctx context.Context) {
	cookies, err := m.Cookies(ctx)
	cookies = slices.DeleteFunc(cookies, func(c driver.Cookie) bool {
		domain := "." + strings.TrimPrefix(c.Domain, ".")
		return !strings.HasSuffix("."+hostOf(m.login.Site), domain) && !strings.HasSuffix("."+hostOf(m.login.SignIn), domain)
	})
	if data, _ := json.Marshal(cookies); err != nil || len(data) > maxProfile { // plain values always encode
		return
	}
	p := &m.broker.profiles
	p.mu.Lock()
	defer p.mu.Unlock()
	all, err := p.all(ctx)
	var kept []driver.Cookie
	if i := slices.IndexFunc(all, of(m.login)); i >= 0 {
		kept = all[i].Cookies
	}
	if err != nil || p.era != m.era || slices.Equal(kept, cookies) {
		return
	}
	if all = slices.DeleteFunc(all, of(m.login)); len(cookies) > 0 {
		all = append(all, profile{m.login.Site, m.login.User, cookies})
	}
	if err := p.stored.Put(ctx, new(all[max(0, len(all)-maxProfiles):])); err != nil {
		log.Print("keep a profile: ", err)
	}
}
