package volume

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A copier copies a frozen tree that jobs have written. It works from open
// folders, so that it follows no link and no path is too long for it, and it
// keeps holes and hard links, so that the copy fits where the tree did.
type copier struct {
	links  *os.File // a folder in the copy, with a link to each file that has several, named by its old inode
	buffer []byte
}

// copyTree copies folders, files and links with their owners, modes and times.
// Sockets, pipes and extended attributes are left behind.
func copyTree(from, to string) error {
	linksDir, err := os.MkdirTemp(to, "links")
	if err != nil {
		return err
	}
	links, err1 := os.Open(linksDir)
	source, err2 := os.Open(from)
	target, err3 := os.Open(to)
	defer links.Close()
	defer source.Close()
	defer target.Close()
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	c := copier{links, make([]byte, 1<<20)}
	// Only syncfs tells of data that did not reach the disk: a remount keeps quiet.
	return errors.Join(c.folder(source, target), os.RemoveAll(linksDir), unix.Syncfs(int(target.Fd())))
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
	kind, inode := st.Mode&unix.S_IFMT, strconv.FormatUint(st.Ino, 10)
	shared := kind != unix.S_IFDIR && st.Nlink > 1
	if shared && unix.Linkat(int(c.links.Fd()), inode, to, name, 0) == nil {
		return nil
	}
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
	if shared {
		_ = unix.Linkat(to, name, int(c.links.Fd()), inode, 0) // without it the next name gets a copy of its own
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
