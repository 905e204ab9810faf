package main

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"bailey/packages/cell/plan"
)

// buildRoot makes the first of mounts the root, puts the others in their
// places, and lets go of the machine's own file systems.
func buildRoot(b plan.Build, mounts []*os.File) error {
	if len(mounts) != 1+len(b.Mounts) {
		return errors.New("a mount is missing")
	}
	// The root changes first, so that a link in a pack resolves inside the pack.
	if err := errors.Join(attach(mounts[0], "/"), mounts[0].Chdir(), unix.PivotRoot(".", ".")); err != nil {
		return fmt.Errorf("change the root: %w", err)
	}
	for i, target := range b.Mounts {
		if err := attach(mounts[i+1], target); err != nil {
			return fmt.Errorf("mount %s: %w", target, err)
		}
	}
	const flags = unix.MS_NOSUID | unix.MS_NODEV
	// The rest of /proc, such as its list of locks, shows what other jobs do.
	if err := unix.Mount("proc", "/proc", "proc", flags|unix.MS_NOEXEC, "subset=pid"); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if err := unix.Mount("tmp", "/tmp", "tmpfs", flags, fmt.Sprint("mode=1777,size=", b.TmpBytes)); err != nil {
		return fmt.Errorf("mount /tmp: %w", err)
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"))
}

func attach(mount *os.File, target string) error {
	return unix.MoveMount(int(mount.Fd()), "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}
