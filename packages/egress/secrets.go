package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/egress/scrub"
	"bailey/packages/egress/swap"
	"bailey/packages/ipc"
)

// secrets is Sentinel's copy of the vault's credentials. Every change goes
// through it, so the copy is either right or absent.
type secrets struct {
	vault  *ipc.Client
	record func(summary string)

	mu     sync.Mutex // held while the vault is changed or read
	cached atomic.Pointer[keyring]
}

// A keyring is the credentials at one moment, indexed. It is never changed.
type keyring struct {
	all          []api.Credential
	credentials  map[string]*api.Credential // by placeholder
	bindings     map[action.Target]*swap.Binding
	scrubs       map[string]*scrub.Set // by host, whatever the port
	tokenTargets map[action.Target]bool
}

func newKeyring(all []api.Credential) *keyring {
	k := &keyring{all, map[string]*api.Credential{}, map[action.Target]*swap.Binding{}, map[string]*scrub.Set{}, map[action.Target]bool{}}
	bound, values := map[action.Target][]api.Secret{}, map[string][]scrub.Secret{}
	for i, c := range all {
		k.credentials[c.Placeholder] = &all[i]
		bound[c.Target] = append(bound[c.Target], c.Secret)
		for _, value := range append([]string{c.Value}, c.Former...) {
			if value != "" {
				values[c.Target.Host] = append(values[c.Target.Host], scrub.Secret{Value: value, Placeholder: c.Placeholder})
			}
		}
		if t, err := action.OwnerTarget(c.TokenURL); err == nil {
			k.tokenTargets[t] = true
		}
	}
	for t, secrets := range bound {
		k.bindings[t] = swap.Bind(secrets)
	}
	for host, secrets := range values {
		k.scrubs[host] = scrub.New(secrets)
	}
	return k
}

// ready returns a keyring in which each of the placeholders has a value that is good now.
func (s *secrets) ready(ctx context.Context, placeholders []string) (*keyring, error) {
	k, err := s.current(ctx)
	for _, placeholder := range placeholders {
		if err == nil && k.credentials[placeholder] != nil && k.credentials[placeholder].Stale() {
			k, err = s.refresh(ctx, k.credentials[placeholder].Name)
		}
	}
	if err == nil && slices.ContainsFunc(placeholders, func(p string) bool { return k.credentials[p] == nil || k.credentials[p].Value == "" }) {
		err = errors.New("the owner has just removed or changed the secret that this request uses")
	}
	return k, err
}

// refresh holds no lock during the call, since the vault comes back for its tunnel.
func (s *secrets) refresh(ctx context.Context, name string) (*keyring, error) {
	if _, err := api.CredentialRefresh.Do(ctx, s.vault, name); err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.cached.Store(nil)
	s.mu.Unlock()
	return s.current(ctx)
}

func (s *secrets) current(ctx context.Context) (*keyring, error) {
	if k := s.cached.Load(); k != nil {
		return k, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if k := s.cached.Load(); k != nil {
		return k, nil
	}
	all, err := api.CredentialList.Do(ctx, s.vault, ipc.None{})
	if err != nil {
		return nil, err
	}
	k := newKeyring(all)
	s.cached.Store(k)
	return k, nil
}

// cleaner returns a writer that removes the values of host, also those that it
// gets later. It forgets none: a job can stall a reply until a secret is removed.
func (s *secrets) cleaner(ctx context.Context, host string, to io.Writer, keepLength bool) *cleaner {
	return &cleaner{scrub.Writer{To: to, KeepLength: keepLength}, ctx, s, host, nil}
}

type cleaner struct {
	scrub.Writer
	ctx     context.Context
	secrets *secrets
	host    string
	seen    *keyring // the last whose values were added
}

func (c *cleaner) Write(p []byte) (int, error) {
	k, err := c.secrets.current(c.ctx)
	if err != nil {
		return 0, err
	}
	if k != c.seen {
		c.Set, c.seen = c.Set.With(k.scrubs[c.host]), k
	}
	return c.Writer.Write(p)
}

// change makes a call that changes the vault. It is seen through even if the
// owner hangs up, or the copy could be read again before the change is made.
func change[In, Out any](ctx context.Context, s *secrets, call ipc.Call[In, Out], in In) (Out, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cached.Store(nil)
	return call.Do(context.WithoutCancel(ctx), s.vault, in)
}

func (s *secrets) add(ctx context.Context, in api.NewSecret) (api.Secret, error) {
	secret, err := change(ctx, s, api.CredentialAdd, in)
	if err == nil {
		s.record(fmt.Sprintf("secret %s added for %s", secret.Name, secret.Target))
	}
	return secret, err
}

func (s *secrets) remove(ctx context.Context, name string) (ipc.None, error) {
	none, err := change(ctx, s, api.CredentialRemove, name)
	if err == nil {
		s.record(fmt.Sprintf("secret %s removed", name))
	}
	return none, err
}

func (s *secrets) list(ctx context.Context, _ ipc.None) ([]api.Secret, error) {
	k, err := s.current(ctx)
	if err != nil {
		return nil, err
	}
	out := []api.Secret{}
	for _, c := range k.all {
		out = append(out, c.Secret)
	}
	return out, nil
}
