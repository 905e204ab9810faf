package rota

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"bailey/packages/api"
	"bailey/packages/durable"
)

// A Folder is a Shelf on this computer.
type Folder string

// List implements Shelf.
func (f Folder) List(_ context.Context, start string) (all []api.KeptBackup, err error) {
	entries, err := os.ReadDir(string(f))
	for _, e := range entries {
		if info, err := e.Info(); err == nil && strings.HasPrefix(e.Name(), start) {
			all = append(all, api.KeptBackup{Name: e.Name(), Size: info.Size()})
		}
	}
	return all, err
}

// Put implements Shelf. The file is on the disk when it returns.
func (f Folder) Put(ctx context.Context, name string, r io.Reader) error {
	// A run that was killed has left its hidden part, which may hold what has been forgotten since.
	parts, _ := f.List(ctx, "."+namePrefix+series(api.KeptBackup{Name: name})+"-") // the next step repeats the error
	for _, part := range parts {
		if err := f.Remove(ctx, part.Name); err != nil {
			return err
		}
	}
	file, err := renameio.NewPendingFile(filepath.Join(string(f), name), renameio.WithTempDir(string(f)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, r); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup(), durable.SyncDir(string(f)))
}

// Remove implements Shelf.
func (f Folder) Remove(_ context.Context, name string) error {
	return os.Remove(filepath.Join(string(f), name))
}
