package machine

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// WaitUnlocked blocks until the volume is mounted.
func WaitUnlocked() error { return shareLock(0) }

// Unlocked reports whether the volume is mounted.
func Unlocked() bool { return shareLock(unix.LOCK_NB) == nil }

func shareLock(flags int) error {
	f, err := os.Open(LockedFile)
	if err != nil {
		return err
	}
	defer f.Close()
	for {
		if err := unix.Flock(int(f.Fd()), unix.LOCK_SH|flags); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
