package cell

import (
	"os"

	"golang.org/x/sys/unix"

	"bailey/bpf"
	"bailey/packages/label"
	"bailey/packages/machine"
)

// Labels is how the cell's jobs are tracked.
type Labels struct {
	Table *os.File
	Floor label.Set // every job starts with these
	Know  func(path string, area bpf.Area) error
}

// areaLabels is what a job gets for touching each area.
var areaLabels = map[string]label.Set{
	machine.FilesDir:     label.Files | label.Untrusted,
	machine.MemoryDir:    label.Memory | label.Untrusted,
	machine.WorkspaceDir: label.Workspace | label.Untrusted,
}

// Tracked returns the kernel's labels if the labeller passes its self-test.
// The areas must be mounted.
func Tracked(labeller *bpf.Labeller) (Labels, error) {
	table, err := label.MapTable(labeller.Table)
	if err != nil {
		return Labels{}, err
	}
	for dir, labels := range areaLabels {
		if err := labeller.Know(dir, bpf.Area{Labels: labels}); err != nil {
			return Labels{}, err
		}
	}
	if err := bpf.SelfTest(table, areaLabels, machine.Perm); err != nil {
		return Labels{}, err
	}
	return Labels{Table: labeller.Table, Know: labeller.Know}, nil
}

// Untracked returns labels that the kernel does not write. With no labeller,
// only label.All is a safe floor.
func Untracked(floor label.Set) (Labels, error) {
	fd, err := unix.MemfdCreate("labels", unix.MFD_CLOEXEC)
	if err != nil {
		return Labels{}, err
	}
	table := os.NewFile(uintptr(fd), "labels")
	return Labels{Table: table, Floor: floor, Know: func(string, bpf.Area) error { return nil }}, table.Truncate(int64(label.TableSize))
}
