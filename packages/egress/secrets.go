package egress

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"bailey/packages/action"
	"bailey/packages/api"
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
	tokenTargets map[action.Target]bool
}

func newKeyring(all []api.Credential) *keyring {
	k := &keyring{all: all, tokenTargets: map[action.Target]bool{}}
	for _, c := range all {
		if t, err := action.OwnerTarget(c.TokenURL); err == nil {
			k.tokenTargets[t] = true
		}
	}
	return k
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
