package forget

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A cursor moves through folders that jobs have made, and follows no link. It
// holds one folder open and builds no path, so a step costs the same at any
// depth. Its errors name no file: the names are private.
type cursor struct{ folder *os.File }

// within runs do with a cursor in dir.
func within(dir string, do func(*cursor) error) error {
	top, err := os.Open(dir)
	if err != nil {
		return err
	}
	c := &cursor{top}
	defer func() { c.folder.Close() }()
	return do(c)
}

func (c *cursor) fd() int { return int(c.folder.Fd()) }

// in runs do inside a folder, unless that is gone, and comes back.
func (c *cursor) in(name string, do func() error) error {
	from, err := c.folder.Stat()
	if err != nil {
		return err
	}
	if err := c.move(c.open(name, unix.O_DIRECTORY, 0o700)); err != nil {
		return gone(err)
	}
	if err := do(); err != nil {
		return err
	}
	if c.move(c.open("..", unix.O_DIRECTORY, 0)) == nil {
		if back, err := c.folder.Stat(); err == nil && os.SameFile(from, back) {
			return nil
		}
	}
	return errors.New("a job moved a folder meanwhile: try again")
}

func (c *cursor) move(to *os.File, err error) error {
	if err == nil {
		c.folder.Close()
		c.folder = to
	}
	return err
}

// open opens an entry, even if a job took away the permissions that it needs or put a pipe there.
func (c *cursor) open(name string, flags int, need uint32) (*os.File, error) {
	var st unix.Stat_t
	err := unix.Fstatat(c.fd(), name, &st, unix.AT_SYMLINK_NOFOLLOW)
	if err == nil && st.Mode&need != need {
		err = unix.Fchmodat(c.fd(), name, st.Mode&0o777|need, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return nil, err
	}
	fd, err := unix.Openat(c.fd(), name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "an entry"), nil
}

// gone drops the error for a file that a running job has removed.
func gone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
