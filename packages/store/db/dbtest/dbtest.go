// Package dbtest gives tests a database and a stand-in for its vault.
package dbtest

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"testing"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/ipc/ipctest"
	"bailey/packages/machine"
	"bailey/packages/store/db"
)

// A Vault keeps the store's keys in memory.
type Vault struct {
	mu   sync.Mutex
	keys []api.DataKey
}

// Keys returns the keys that have not been destroyed.
func (v *Vault) Keys() []api.DataKey {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.keys == nil {
		v.keys = []api.DataKey{newKey()}
	}
	return slices.Clone(v.keys)
}

func newKey() api.DataKey {
	key := api.DataKey{ID: rand.Text(), Key: make([]byte, 32)}
	rand.Read(key.Key)
	return key
}

// Routes answers the store's calls about its keys.
func (v *Vault) Routes(mux *ipc.Mux) {
	api.Keys.Handle(mux, func(context.Context, ipc.None) ([]api.DataKey, error) { return v.Keys(), nil }, machine.Store)
	api.KeyAdd.Handle(mux, v.add, machine.Store)
	api.KeyKeep.Handle(mux, v.keep, machine.Store)
}

func (v *Vault) add(context.Context, ipc.None) (api.DataKey, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.keys) != 1 {
		return api.DataKey{}, errors.New("a re-keying is unfinished")
	}
	v.keys = append(v.keys, newKey())
	return v.keys[1], nil
}

func (v *Vault) keep(_ context.Context, id string) (ipc.None, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	i := slices.IndexFunc(v.keys, func(k api.DataKey) bool { return k.ID == id })
	if i < 0 {
		return ipc.None{}, errors.New("no such key")
	}
	v.keys = []api.DataKey{v.keys[i]}
	return ipc.None{}, nil
}

// Open returns an empty database that lasts as long as the test.
func Open(t testing.TB) *db.DB {
	t.Helper()
	mux := ipc.NewMux()
	new(Vault).Routes(mux)
	d, err := db.Open(t.Context(), t.TempDir(), ipctest.As(t, machine.Store, mux))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { d.Close() })
	return d
}
