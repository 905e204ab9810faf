// Package restored tells a service that its state has just come from a backup.
// Whatever was pending in that state may since have happened on another machine.
package restored

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"bailey/packages/durable"
)

// File is left in each restored state folder. It holds the restore's ticket.
const File = "restored"

// Settle calls f if dir was restored, and at no later start once f has succeeded.
// After a crash f may run again.
func Settle(dir string, f func(ticket string) error) error {
	path := filepath.Join(dir, File)
	ticket, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = f(string(ticket))
	}
	if err != nil {
		return fmt.Errorf("take up the restored state: %w", err)
	}
	return errors.Join(os.Remove(path), durable.SyncDir(dir))
}
