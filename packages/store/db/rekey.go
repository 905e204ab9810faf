package db

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bailey/packages/api"
	"bailey/packages/durable"
	"bailey/packages/ipc"
)

const filePrefix = "store-"

// path names a file after its key, so that one rename commits a re-keying.
func (d *DB) path(key api.DataKey) string {
	sum := sha256.Sum256([]byte(key.ID))
	return filepath.Join(d.dir, fmt.Sprintf("%s%x.db", filePrefix, sum[:8]))
}

// files lists the files of the database, under any key.
func (d *DB) files() ([]string, error) {
	entries, err := os.ReadDir(d.dir)
	var paths []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), filePrefix) {
			paths = append(paths, filepath.Join(d.dir, e.Name()))
		}
	}
	return paths, err
}

// liveKey returns the newest key that has a whole file.
func (d *DB) liveKey(keys []api.DataKey) (api.DataKey, error) {
	files, err := d.files()
	if err != nil {
		return api.DataKey{}, err
	}
	for _, key := range slices.Backward(keys) {
		if len(files) == 0 || slices.Contains(files, d.path(key)) {
			return key, nil
		}
	}
	return api.DataKey{}, errors.New("the vault has no key for the store's database: put back the disk that belongs to this TPM, or restore a backup")
}

// Rekey copies the live rows to a file under a new key and destroys the old
// key, so that nothing deleted before the call can be read again. Reads go on
// meanwhile; writes wait. After a failure or a crash no row is lost, but the
// old key may remain: call Rekey again.
func (d *DB) Rekey(ctx context.Context) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	// An earlier attempt's key is not used again: its copy may hold rows that
	// have been deleted since.
	if err := errors.Join(d.keepKey(ctx), d.sweep()); err != nil {
		return err
	}
	key, err := api.KeyAdd.Do(ctx, d.vault, ipc.None{})
	if err != nil {
		return fmt.Errorf("make a new key: %w", err)
	}
	if err := d.copyTo(ctx, key); err != nil {
		return errors.Join(fmt.Errorf("copy the store's database: %w", err), d.sweep())
	}
	if err := d.switchTo(context.WithoutCancel(ctx), key); err != nil {
		return err
	}
	if err := d.keepKey(ctx); err != nil {
		return err
	}
	return d.sweep()
}

func (d *DB) copyTo(ctx context.Context, key api.DataKey) error {
	partial := d.path(key) + ".partial"
	if _, err := d.file.writer.ExecContext(ctx, `VACUUM INTO ?`, uri(partial, key)); err != nil {
		return err
	}
	if err := syncFile(partial); err != nil {
		return err
	}
	return os.Rename(partial, d.path(key))
}

func (d *DB) switchTo(ctx context.Context, key api.DataKey) error {
	next, err := d.open(ctx, key)
	if err != nil {
		return errors.Join(err, d.sweep()) // or the next start would prefer the stale copy
	}
	d.reading.Lock()
	defer d.reading.Unlock()
	old := d.file
	d.file = next
	return old.close()
}

func (d *DB) keepKey(ctx context.Context) error {
	if _, err := api.KeyKeep.Do(ctx, d.vault, d.file.key.ID); err != nil {
		return fmt.Errorf("destroy the store's old key: %w", err)
	}
	return nil
}

// sweep removes the files of every key but the one in use.
func (d *DB) sweep() error {
	files, err := d.files()
	for _, path := range files {
		if !strings.HasPrefix(path, d.path(d.file.key)) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return errors.Join(err, durable.SyncDir(d.dir))
}

func syncFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}
