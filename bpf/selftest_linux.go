package bpf

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"bailey/packages/label"
	"bailey/packages/machine"
)

// SelfTest proves that the kernel really runs the labeller: the programs also
// attach when bpf is not among the active LSMs, and then do nothing. It plays a
// job in slot 0, so no job may exist yet. areas are folders that were passed to
// Know, and unknown is one that was not.
func SelfTest(table *label.Table, areas map[string]label.Set, unknown string) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked: the thread ends with its uid
		result <- playJob(table, areas, unknown)
	}()
	return <-result
}

func playJob(table *label.Table, areas map[string]label.Set, unknown string) error {
	opened := map[string]int{}
	for _, dir := range append(slices.Collect(maps.Keys(areas)), unknown) {
		fd, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		opened[dir] = fd
	}
	// Only the real uid changes, and only on this thread. It keeps root's
	// powers, so every refusal below is the labeller's.
	const keep = ^uintptr(0)
	if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, machine.FirstJobUID, keep, keep); errno != 0 {
		return errno
	}
	defer unix.RawSyscall(unix.SYS_SETRESUID, 0, keep, keep) //nolint:errcheck // the thread is ending

	for dir, want := range areas {
		entry := table.Claim(0, 1, 0)
		_ = unix.Fstatat(opened[dir], "no such file", new(unix.Stat_t), 0) // a failed lookup labels too
		got := entry.Labels()
		entry.Release()
		if got != want {
			return fmt.Errorf("a lookup in %s gave the labels %v, not %v", dir, got.Names(nil), want.Names(nil))
		}
	}
	if err := unix.Fstat(opened[unknown], new(unix.Stat_t)); !errors.Is(err, unix.EPERM) {
		return fmt.Errorf("the unknown file system at %s was not refused", unknown)
	}
	if _, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_ICMP); !errors.Is(err, unix.EPERM) {
		return errors.New("a raw socket was not refused")
	}
	return nil
}
