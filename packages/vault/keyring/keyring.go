// Package keyring keeps the services' data keys in fixed sectors, where a key
// can be destroyed. It needs a disk and an identity, and no TPM.
package keyring

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"

	"filippo.io/age"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/machine"
	"bailey/packages/vault/sectors"
	"bailey/packages/vault/wrap"
)

const keySize = 32

// A Keyring is the only writer of its record.
type Keyring struct {
	// Credentials is the identity to which credentials are encrypted.
	Credentials *age.X25519Identity

	mu   sync.Mutex // held from reading the record to writing it
	disk sectors.Disk
	id   *age.X25519Identity
}

// contents is the plain text of the record.
type contents struct {
	Credentials string                   `json:"credentials"`
	Keys        map[string][]api.DataKey `json:"keys"` // by service, oldest first
	Staged      *staged                  `json:"staged,omitempty"`
}

// Exists reports whether the disk has a keyring.
func Exists(disk sectors.Disk) (bool, error) {
	file, err := sectors.Keyring.Read(disk)
	return file != nil, err
}

// Open opens the keyring that is sealed to id, or makes one if the disk has none.
func Open(disk sectors.Disk, id *age.X25519Identity) (*Keyring, error) {
	k := &Keyring{disk: disk, id: id}
	if exists, err := Exists(disk); err != nil {
		return nil, err
	} else if !exists {
		if err := k.create(); err != nil {
			return nil, err
		}
	}
	c, err := k.read()
	if err != nil {
		return nil, err
	}
	k.Credentials, err = age.ParseX25519Identity(c.Credentials)
	return k, err
}

// Routes adds the calls on data keys. The gateway has none, since it makes the owner's calls.
func (k *Keyring) Routes(m *ipc.Mux) {
	holders := []*machine.Service{machine.Store, machine.Sentinel, machine.Browser}
	api.Keys.Handle(m, k.keys, holders...)
	api.KeyAdd.Handle(m, k.add, holders...)
	api.KeyKeep.Handle(m, k.keep, holders...)
	api.KeysExport.Handle(m, k.export, machine.Supervisor)
	api.KeysStage.Handle(m, k.stage, machine.Supervisor)
}

func (k *Keyring) keys(ctx context.Context, _ ipc.None) ([]api.DataKey, error) {
	return k.change(ctx, func(keys []api.DataKey) ([]api.DataKey, error) {
		if len(keys) == 0 {
			keys = append(keys, newKey())
		}
		return keys, nil
	})
}

func (k *Keyring) add(ctx context.Context, _ ipc.None) (api.DataKey, error) {
	key := newKey()
	_, err := k.change(ctx, func(keys []api.DataKey) ([]api.DataKey, error) {
		if len(keys) > 1 {
			return nil, errors.New("a re-keying is unfinished: keep one of the two keys first")
		}
		return append(keys, key), nil
	})
	if err != nil {
		return api.DataKey{}, err
	}
	return key, nil
}

func (k *Keyring) keep(ctx context.Context, id string) (ipc.None, error) {
	_, err := k.change(ctx, func(keys []api.DataKey) ([]api.DataKey, error) {
		i := slices.IndexFunc(keys, func(key api.DataKey) bool { return key.ID == id })
		if i < 0 {
			return nil, fmt.Errorf("you have no key %q, so none was destroyed", id)
		}
		return keys[i : i+1], nil
	})
	return ipc.None{}, err
}

// change lets f add to or take from the caller's keys, and returns them once they are on the disk.
func (k *Keyring) change(ctx context.Context, f func([]api.DataKey) ([]api.DataKey, error)) ([]api.DataKey, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	c, err := k.read()
	if err != nil {
		return nil, err
	}
	caller := ipc.Caller(ctx).Name
	keys, err := f(c.Keys[caller])
	if err != nil || len(keys) == len(c.Keys[caller]) {
		return keys, err
	}
	c.Keys[caller] = keys
	return keys, k.write(c)
}

func (k *Keyring) create() error {
	credentials, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	return k.write(contents{Credentials: credentials.String(), Keys: map[string][]api.DataKey{}})
}

func (k *Keyring) read() (c contents, err error) {
	file, err := sectors.Keyring.Read(k.disk)
	if err != nil {
		return c, err
	}
	if err := wrap.Open(k.id, file, &c); err != nil {
		return c, fmt.Errorf("the data keys on the disk are not this volume's (%w): put back a copy of the disk", err)
	}
	return c, nil
}

func (k *Keyring) write(c contents) error {
	file, err := wrap.Seal(k.id, c)
	if err != nil {
		return err
	}
	return sectors.Keyring.Write(k.disk, file)
}

func newKey() api.DataKey {
	key := api.DataKey{ID: rand.Text(), Key: make([]byte, keySize)}
	rand.Read(key.Key)
	return key
}
