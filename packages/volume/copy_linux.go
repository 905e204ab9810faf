package volume

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// A copier copies a frozen tree that jobs have written. It works from open
// folders, so that it follows no link and no path is too long for it, and it
// keeps holes and hard links, so that the copy fits where the tree did.
type copier struct {
	// Each file that has several names gets one more in the copy's top folder, for
	// the others to link to. A folder for them would take an inode that may not be free.
	top    int
	links  map[uint64]string // those names, by the old inode
	buffer []byte
}

// copyTree copies folders, files and links with their owners, modes and times.
// Sockets, pipes and extended attributes are left behind.
func copyTree(from, to string) error {
	source, err1 := os.Open(from)
	target, err2 := os.Open(to)
	defer source.Close()
	defer target.Close()
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	c := copier{int(target.Fd()), map[uint64]string{}, make([]byte, 1<<20)}
	if err := c.folder(source, target); err != nil {
		return err
	}
	for _, link := range c.links {
		if err := unix.Unlinkat(c.top, link, 0); err != nil {
			return err
		}
	}
	return unix.Syncfs(c.top) // only this tells of data that did not reach the disk: a remount keeps quiet
}

func (c copier) folder(from, to *os.File) error {
	for {
		names, err := from.Readdirnames(256)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, name := range names {
			if err := c.entry(int(from.Fd()), int(to.Fd()), name); err != nil {
				return err
			}
		}
	}
}

func (c copier) entry(from, to int, name string) error {
	var st unix.Stat_t
	if err := unix.Fstatat(from, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if link, ok := c.links[st.Ino]; ok && unix.Linkat(c.top, link, to, name, 0) == nil {
		return nil
	}
	kind := st.Mode & unix.S_IFMT
	var err error
	switch kind {
	case unix.S_IFDIR:
		if err = unix.Mkdirat(to, name, 0o700); err == nil {
			err = withBoth(from, to, name, unix.O_DIRECTORY, st.Mode, c.folder)
		}
	case unix.S_IFREG:
		err = withBoth(from, to, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, st.Mode, c.file)
	case unix.S_IFLNK:
		err = c.symlink(from, to, name)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	if _, linked := c.links[st.Ino]; !linked && kind != unix.S_IFDIR && st.Nlink > 1 {
		if link := rand.Text(); unix.Linkat(to, name, c.top, link, 0) == nil { // else the next name gets a copy of its own
			c.links[st.Ino] = link
		}
	}
	return errors.Join(
		unix.Fchownat(to, name, int(st.Uid), int(st.Gid), unix.AT_SYMLINK_NOFOLLOW),
		unix.UtimesNanoAt(to, name, []unix.Timespec{st.Atim, st.Mtim}, unix.AT_SYMLINK_NOFOLLOW))
}

// withBoth opens an entry and its copy for fill. The files are not given their
// names, which are private and would show in errors.
func withBoth(from, to int, name string, flags int, mode uint32, fill func(from, to *os.File) error) error {
	in, err := unix.Openat(from, name, unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	source := os.NewFile(uintptr(in), "an entry")
	defer source.Close()
	out, err := unix.Openat(to, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	target := os.NewFile(uintptr(out), "a copy")
	defer target.Close()
	if err := fill(source, target); err != nil {
		return err
	}
	return unix.Fchmod(out, mode&0o1777)
}

func (c copier) file(from, to *os.File) error {
	size, err := from.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	return errors.Join(to.Truncate(size), eachExtent(from, func(start, end int64) error {
		_, err := io.CopyBuffer(io.NewOffsetWriter(to, start), io.NewSectionReader(from, start, end-start), c.buffer)
		return err
	}))
}

func (c copier) symlink(from, to int, name string) error {
	n, err := unix.Readlinkat(from, name, c.buffer)
	if err != nil {
		return fmt.Errorf("read a link: %w", err)
	}
	return unix.Symlinkat(string(c.buffer[:n]), to, name)
}
