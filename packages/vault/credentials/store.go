// Package credentials is the part of the vault that keeps the owner's
// credentials and the services' own secrets, encrypted with age.
package credentials

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"filippo.io/age"
	"golang.org/x/sync/singleflight"

	"bailey/packages/api"
	"bailey/packages/durable"
	"bailey/packages/ipc"
	"bailey/packages/machine"
	"bailey/packages/tunnel"
)

// Limits of the store.
const (
	maxCredentials = 500
	maxSealed      = 1 << 20 // bytes of one service's secret
	maxSealedNames = 256     // of one service
)

// A Store holds the credentials. Every change is on disk before it is acknowledged.
type Store struct {
	dir       string
	id        *age.X25519Identity
	web       *http.Client
	refreshes singleflight.Group
	failures  sync.Map // the error of a refresh that has just failed, by its refresh token

	mu          sync.Mutex
	credentials map[string]record // by name; replaced whole, never changed
}

// A record is a credential and what never leaves the vault.
type record struct {
	api.Credential
	OAuth        *api.OAuth `json:"oauth,omitempty"`
	RefreshToken string     `json:"refresh_token,omitempty"`
}

const credentialsFile = "credentials.age"

// Open reads the store in dir. OAuth tokens are refreshed through client.
func Open(dir string, id *age.X25519Identity, client *ipc.Client) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s := &Store{dir: dir, id: id, web: tunnel.Client(client), credentials: map[string]record{}}
	if err := errors.Join(durable.SyncDir(filepath.Dir(dir)), s.read(credentialsFile, &s.credentials)); err != nil {
		return nil, err
	}
	return s, nil
}

// Routes adds the store's calls. Only Sentinel gets real values.
func (s *Store) Routes(m *ipc.Mux) {
	api.CredentialAdd.Handle(m, s.add, machine.Sentinel)
	api.CredentialList.Handle(m, s.list, machine.Sentinel)
	api.CredentialRemove.Handle(m, s.remove, machine.Sentinel)
	api.CredentialRefresh.Handle(m, s.refresh, machine.Sentinel)
	api.SealedPut.Handle(m, s.sealedPut, machine.Launched...)
	api.SealedGet.Handle(m, s.sealedGet, machine.Launched...)
}

// change applies edit to a copy of the credentials, and keeps it once it is on disk.
func (s *Store) change(edit func(map[string]record) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := maps.Clone(s.credentials)
	if err := edit(next); err != nil {
		return err
	}
	if err := s.write(credentialsFile, next); err != nil {
		return err
	}
	s.credentials = next
	return nil
}

func (s *Store) current() map[string]record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.credentials
}

func (s *Store) add(_ context.Context, in api.NewSecret) (api.Secret, error) {
	r, err := newRecord(in)
	if err != nil {
		return api.Secret{}, err
	}
	err = s.change(func(all map[string]record) error {
		old, exists := all[r.Name]
		switch {
		case exists && old.Target != r.Target:
			return fmt.Errorf("the secret %s is for %s: choose another name, or first run `bailey secret remove %[1]s`", r.Name, old.Target)
		case exists:
			r.Placeholder, r.Former = old.Placeholder, old.retired()
		case len(all) >= maxCredentials:
			return fmt.Errorf("there are already %d secrets: remove one first", maxCredentials)
		}
		all[r.Name] = r
		return nil
	})
	return r.Secret, err
}

// retired returns the values to go on hiding once r's is replaced.
func (r record) retired() []string {
	if r.Value == "" {
		return r.Former
	}
	return append([]string{r.Value}, r.Former[:min(len(r.Former), 1)]...)
}

func (s *Store) list(context.Context, ipc.None) ([]api.Credential, error) {
	all, out := s.current(), []api.Credential{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		out = append(out, all[name].Credential)
	}
	return out, nil
}

func (s *Store) remove(_ context.Context, name string) (ipc.None, error) {
	return ipc.None{}, s.change(func(all map[string]record) error {
		if _, ok := all[name]; !ok {
			return fmt.Errorf("there is no secret named %q: see `bailey secret list`", name)
		}
		delete(all, name)
		return nil
	})
}

func sealedFile(ctx context.Context) string { return "sealed-" + ipc.Caller(ctx).Name + ".age" }

func (s *Store) sealedPut(ctx context.Context, in api.Sealed) (none ipc.None, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sealed := map[string][]byte{}
	if err := s.read(sealedFile(ctx), &sealed); err != nil {
		return none, err
	}
	if sealed[in.Name] = in.Data; len(in.Data) == 0 {
		delete(sealed, in.Name)
	}
	if len(in.Name)+len(in.Data) > maxSealed || len(sealed) > maxSealedNames {
		return none, fmt.Errorf("a service may seal %d secrets of %d KiB each", maxSealedNames, maxSealed>>10)
	}
	return none, s.write(sealedFile(ctx), sealed)
}

func (s *Store) sealedGet(ctx context.Context, name string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var sealed map[string][]byte
	err := s.read(sealedFile(ctx), &sealed)
	return sealed[name], err
}
