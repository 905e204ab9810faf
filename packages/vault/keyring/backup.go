package keyring

import (
	"context"
	"encoding/json"
	"errors"

	"filippo.io/age"

	"bailey/packages/api"
	"bailey/packages/backup/restored"
	"bailey/packages/ipc"
)

// staged is the keyring of a backup. It waits in the sectors, because keys in a file could not be destroyed.
type staged struct {
	Ticket   string   `json:"ticket"`
	Contents contents `json:"contents"`
}

func (k *Keyring) export(context.Context, ipc.None) ([]byte, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	c, err := k.read()
	if err != nil {
		return nil, err
	}
	c.Staged = nil
	return json.Marshal(c)
}

func (k *Keyring) stage(_ context.Context, in api.StagedKeys) (none ipc.None, err error) {
	next := &staged{Ticket: in.Ticket}
	err = json.Unmarshal(in.Keys, &next.Contents)
	if _, malformed := age.ParseX25519Identity(next.Contents.Credentials); err != nil || malformed != nil || next.Contents.Keys == nil {
		return none, errors.New("the backup's keys cannot be read")
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	c, err := k.read()
	if err != nil {
		return none, err
	}
	c.Staged = next
	return none, k.write(c)
}

// Follow replaces the keys with a backup's, if the vault's state folder has just
// been restored from it. It must come before any use of them.
func (k *Keyring) Follow(stateDir string) error {
	return restored.Settle(stateDir, func(ticket string) error {
		c, err := k.read()
		if err != nil || c.Staged == nil || c.Staged.Ticket != ticket { // it was done before a crash
			return err
		}
		if k.Credentials, err = age.ParseX25519Identity(c.Staged.Contents.Credentials); err != nil {
			return err
		}
		return k.write(c.Staged.Contents)
	})
}
