// Package folder reads and writes inside a folder that a hostile job may also
// be changing. No link leads out of it, and no FIFO makes a call wait.
package folder

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

const partialPrefix = ".partial-"

// Partial reports whether name is that of a file which Replace has not
// finished. A crash may leave one behind.
func Partial(name string) bool { return strings.HasPrefix(path.Base(name), partialPrefix) }

// Open opens a regular file for reading, and returns its size.
func Open(root *os.Root, name string) (*os.File, int64, error) {
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is a folder or a special file", name)
	}
	if err != nil {
		f.Close()
		return nil, 0, err
	}
	return f, info.Size(), nil
}

func openDir(root *os.Root, name string) (*os.File, error) {
	return root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

// List returns up to limit entries of a folder, sorted by name. It follows no link among them.
func List(root *os.Root, name string, limit int) ([]fs.FileInfo, error) {
	dir, err := openDir(root, name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.Readdir(limit)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return cmp.Compare(a.Name(), b.Name()) })
	return entries, err
}

// Replace gives a file all of content, or leaves it as it was. When it returns
// nil the file and the folders that it made are on disk.
func Replace(root *os.Root, name string, content io.Reader) error {
	mode := fs.FileMode(0o644)
	if old, err := root.Lstat(name); err == nil && old.IsDir() {
		return fmt.Errorf("%s is a folder: give the file a name of its own", name)
	} else if err == nil && old.Mode().IsRegular() {
		mode = old.Mode().Perm()
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	partial := path.Join(path.Dir(name), partialPrefix+rand.Text()) // Landlock refuses a rename between folders
	f, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer root.Remove(partial) //nolint:errcheck // gone after the rename
	_, err = io.Copy(f, content)
	if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := root.Rename(partial, name); err != nil {
		return err
	}
	return SyncParents(root, name)
}

// SyncParents puts on disk the folders that lead to name.
func SyncParents(root *os.Root, name string) error {
	for name != "." {
		name = path.Dir(name)
		dir, err := openDir(root, name)
		if err != nil {
			return err
		}
		if err := cmp.Or(dir.Sync(), dir.Close()); err != nil {
			return err
		}
	}
	return nil
}
