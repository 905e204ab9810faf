package browser

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"log"
	"slices"
	"strings"
	"sync"

	"bailey/packages/api"
	"bailey/packages/connectors/account"
	"bailey/packages/connectors/browser/driver"
	"bailey/packages/ipc"
)

// Together they fit in one value of the vault.
const (
	maxProfiles = 20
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

// profiles are sealed again under the broker's data key, which a forgetting destroys: a cookie can hold any words.
type profiles struct {
	mu     sync.Mutex
	stored account.Setting[[]byte]
	era    int // a browser from before a drop keeps nothing
}

func (p *profiles) seal(ctx context.Context) (cipher.AEAD, error) {
	keys, err := api.Keys.Do(ctx, p.stored.Vault, ipc.None{})
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(keys[0].Key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// all returns the profiles, the one last changed last. It needs p.mu.
func (p *profiles) all(ctx context.Context) (all []profile, _ error) {
	stored, err := p.stored.Get(ctx)
	if stored == nil {
		return nil, err
	}
	seal, err := p.seal(ctx)
	if err != nil {
		return nil, err
	}
	if plain, forgotten := seal.Open(nil, nil, *stored, nil); forgotten == nil {
		err = json.Unmarshal(plain, &all)
	}
	return all, err
}

// put needs p.mu.
func (p *profiles) put(ctx context.Context, all []profile) error {
	seal, err := p.seal(ctx)
	if err != nil {
		return err
	}
	plain, _ := json.Marshal(all) // plain values always encode
	return p.stored.Put(ctx, new(seal.Seal(nil, nil, plain, nil)))
}

func (p *profiles) drop(ctx context.Context, login api.SiteLogin) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.era++
	all, err := p.all(ctx)
	if err != nil || !slices.ContainsFunc(all, of(login)) {
		return err
	}
	return p.put(ctx, slices.DeleteFunc(all, of(login)))
}

// destroy makes every profile that was ever stored unreadable.
func (p *profiles) destroy(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.era++
	keys, err := api.Keys.Do(ctx, p.stored.Vault, ipc.None{})
	if err != nil {
		return err
	}
	next := keys[len(keys)-1] // of two, the second has never been used
	if len(keys) == 1 {
		if next, err = api.KeyAdd.Do(ctx, p.stored.Vault, ipc.None{}); err != nil {
			return err
		}
	}
	_, err = api.KeyKeep.Do(ctx, p.stored.Vault, next.ID)
	return err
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
	m.restored, m.stage, m.kept = true, signedIn, all[i].Cookies
	if err := m.SetCookies(ctx, all[i].Cookies); err != nil {
		log.Print("restore a profile: it is dropped") // the error could quote a cookie
		return m.startOver(ctx)
	}
	return nil
}

// startOver drops a profile that no longer signs in. The password goes unasked
// only to a site that does not know the browser, where it can confirm no order.
func (m *mandate) startOver(ctx context.Context) error {
	if err := m.broker.profiles.drop(ctx, m.login); err != nil {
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
	if data, _ := json.Marshal(cookies); err != nil || len(data) > maxProfile || slices.Equal(cookies, m.kept) { // plain values always encode
		return
	}
	if err := m.broker.profiles.replace(ctx, m.era, m.login, cookies); err != nil {
		log.Print("keep a profile: ", err)
		return
	}
	m.kept = cookies
}

func (p *profiles) replace(ctx context.Context, era int, login api.SiteLogin, cookies []driver.Cookie) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	all, err := p.all(ctx)
	if err != nil || p.era != era {
		return err
	}
	if all = slices.DeleteFunc(all, of(login)); len(cookies) > 0 {
		all = append(all, profile{login.Site, login.User, cookies})
	}
	return p.put(ctx, all[max(0, len(all)-maxProfiles):])
}
