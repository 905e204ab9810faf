package vault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"filippo.io/age"

	"bailey/packages/api"
	"bailey/packages/durable"
	"bailey/packages/ipc"
	"bailey/packages/vault/credentials"
	"bailey/packages/vault/keyring"
	"bailey/packages/vault/sectors"
)

// An opening is what the owner has asked for. It is kept in the vault's folder,
// which is memory, so that a restarted vault needs no new unlock.
type opening struct {
	Root  root `json:"root"`
	New   bool `json:"new"`
	Trial bool `json:"trial"`
}

func (v *Vault) openingFile() string { return filepath.Join(v.Dir, "opening.json") }

// open mounts the volume and starts to serve its keys. The caller holds v.mu.
func (v *Vault) open(ctx context.Context, o opening) error {
	id, err := age.ParseX25519Identity(o.Root.Keyring)
	if err != nil {
		return err
	}
	// The keyring is written when the volume has first been open. So a volume
	// is made only if the disk and the owner agree that there never was one.
	used, err := keyring.Exists(v.Disk)
	switch {
	case err != nil:
		return err
	case !used && !o.New:
		return sectors.ErrDamaged
	case used: // refuse planted keys before anything starts
		if _, err := keyring.Open(v.Disk, id); err != nil {
			return err
		}
	}
	if v.unlocked.Load() != nil {
		return nil
	}
	v.onTrial = o.Trial
	if err := v.mount(ctx, o, !used); err != nil {
		return err
	}
	return v.serveKeys(id)
}

func (v *Vault) mount(ctx context.Context, o opening, format bool) error {
	data, err := json.Marshal(o)
	if err != nil {
		return err
	}
	if err := durable.WriteFile(v.openingFile(), data); err != nil {
		return err
	}
	if _, err := api.VolumeOpen.Do(ctx, v.Services, api.VolumeKey{Key: o.Root.VolumeKey, Format: format, Trial: o.Trial}); err != nil {
		return errors.Join(fmt.Errorf("the key is right, but the volume did not open: %w", err), os.Remove(v.openingFile()))
	}
	return nil
}

func (v *Vault) serveKeys(id *age.X25519Identity) error {
	disk, err := v.keyringDisk()
	if err != nil {
		return err
	}
	ring, err := keyring.Open(disk, id)
	if err != nil {
		return err
	}
	if err := ring.Follow(v.StateDir); err != nil {
		return err
	}
	store, err := credentials.Open(v.StateDir, ring.Credentials, v.Services)
	if err != nil {
		return err
	}
	m := ipc.NewMux()
	ring.Routes(m)
	store.Routes(m)
	v.orderRoutes(m)
	v.unlocked.Store(m)
	return nil
}

// resume carries on where a killed vault left off.
func (v *Vault) resume() error {
	data, err := os.ReadFile(v.openingFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var o opening
	if err := json.Unmarshal(data, &o); err != nil {
		return err
	}
	return v.open(context.Background(), o)
}
