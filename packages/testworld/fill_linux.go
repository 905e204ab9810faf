package testworld

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// Fill takes all the room of a folder's file system in a native appliance, with a file of that name.
func (a *Appliance) Fill(t testing.TB, name string) {
	t.Helper()
	f, err := os.Create(a.root + name)
	must(t, err)
	defer f.Close()
	for size, step := int64(0), int64(1<<30); step >= 4096; {
		if unix.Fallocate(int(f.Fd()), 0, size, step) == nil {
			size += step
		} else {
			step /= 8
		}
	}
}
