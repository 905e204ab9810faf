package api

import (
	"fmt"
	"regexp"
	"time"

	"bailey/packages/ipc"
)

// The calls about packs.
var (
	// PackAdd stores the upload as a pack, in place of any of the same name.
	PackAdd    = ipc.NewCall[Pack, Pack]("supervisor", "pack.add")
	PackList   = ipc.NewCall[ipc.None, []Pack]("supervisor", "pack.list")
	PackRemove = ipc.NewCall[string, ipc.None]("supervisor", "pack.remove")
)

// MaxPack is the size of the largest pack.
const MaxPack = 16 << 30

// A Pack is a read-only file system that a job can have as its root.
type Pack struct {
	Name   string    `json:"name"`
	Source string    `json:"source"` // what it was built from, for people and the model
	Size   int64     `json:"size"`
	SHA256 string    `json:"sha256"`
	Added  time.Time `json:"added,omitzero"`
}

// CheckPackName says why a name cannot be a pack's.
func CheckPackName(name string) error {
	if !regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`).MatchString(name) {
		return fmt.Errorf("%q cannot name a pack: use up to 64 small letters, digits, dots and dashes", name)
	}
	return nil
}
