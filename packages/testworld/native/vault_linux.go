package main

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"filippo.io/age"

	"bailey/packages/api"
	"bailey/packages/backup"
	"bailey/packages/ipc"
	"bailey/packages/machine"
	"bailey/packages/vault/credentials"
	"bailey/packages/vault/keyring"
	"bailey/packages/vault/sectors"
)

// serveVault serves the real keyring and credentials under a key in a plain file.
func serveVault() error {
	l, err := ipc.Inherited()
	if err := errors.Join(err, os.Chdir(machine.Vault.StateDir())); err != nil {
		return err
	}
	id, err := identity("identity")
	if err != nil {
		return err
	}
	disk, err := os.OpenFile("sectors", os.O_RDWR|os.O_CREATE, 0o600)
	if err := errors.Join(err, disk.Truncate(sectors.Size)); err != nil {
		return err
	}
	ring, err := keyring.Open(disk, id)
	if err != nil {
		return err
	}
	if err := errors.Join(ring.Follow("."), enrol()); err != nil {
		return err
	}
	store, err := credentials.Open(machine.Vault.StateDir(), ring.Credentials, ipc.Local())
	if err != nil {
		return err
	}
	mux := ipc.NewMux()
	ring.Routes(mux)
	store.Routes(mux)
	// A native appliance is never locked, so it keeps no notice.
	api.NoticeGet.Handle(mux, func(context.Context, ipc.None) ([]byte, error) { return nil, nil }, machine.Gateway)
	api.NoticePut.Handle(mux, func(context.Context, []byte) (ipc.None, error) { return ipc.None{}, nil }, machine.Gateway)
	return ipc.Serve(l, mux)
}

// enrol leaves a recovery key where the test finds it.
func enrol() error {
	recovery, err := identity("recovery-key")
	if err != nil {
		return err
	}
	return backup.SaveKey(".", recovery.String())
}

func identity(file string) (*age.X25519Identity, error) {
	text, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrNotExist) {
		return age.ParseX25519Identity(string(text))
	}
	id, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	return id, os.WriteFile(file, []byte(id.String()), 0o600)
}
