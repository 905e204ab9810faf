package forget

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	chunk   = 256 << 10
	overlap = 4 * maxText // so that a phrase, even escaped, is whole in one chunk
)

// A file is a file, a link or a whole folder to remove.
type file struct{ dir, name string }

// findFiles adds what matches under dir, which jobs know as area.
func (p *plan) findFiles(ctx context.Context, dir, area string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	buffer := make([]byte, overlap+chunk)
	var walk func(folder string, doomed bool) error
	walk = func(folder string, doomed bool) error {
		entries, err := readDir(root, folder)
		for _, entry := range entries {
			if err != nil || ctx.Err() != nil {
				break
			}
			name := path.Join(folder, entry.Name())
			found := doomed || p.holds(entry.Name())
			if entry.IsDir() {
				err = walk(name, found)
			} else if !found {
				found, err = p.matcher.inFile(root, name, entry.Type(), buffer)
			}
			if found {
				p.files = append(p.files, file{dir, name})
				p.show("file", path.Join(area, name))
			}
		}
		return errors.Join(err, ctx.Err())
	}
	if err := walk(".", false); err != nil {
		return fmt.Errorf("search %s: %w", area, err)
	}
	return nil
}

// open opens what a job made, even if the job took away the permissions or put a pipe there.
func open(root *os.Root, name string) (*os.File, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return nil, err
	}
	need := fs.FileMode(0o400)
	if info.IsDir() {
		need = 0o700
	}
	if info.Mode()&need != need {
		if err := root.Chmod(name, info.Mode().Perm()|need); err != nil {
			return nil, err
		}
	}
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// gone drops the error for a file that a running job has removed.
func gone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func readDir(root *os.Root, name string) ([]fs.DirEntry, error) {
	f, err := open(root, name)
	if err != nil {
		return nil, gone(err)
	}
	defer f.Close()
	return f.ReadDir(-1)
}

func (m *matcher) inFile(root *os.Root, name string, kind fs.FileMode, buffer []byte) (bool, error) {
	if kind == fs.ModeSymlink {
		target, err := root.Readlink(name)
		return m.holds(target), gone(err)
	}
	if !kind.IsRegular() {
		return false, nil
	}
	f, err := open(root, name)
	if err != nil {
		return false, gone(err)
	}
	defer f.Close()
	for at := int64(0); ; at += chunk {
		if at, err = f.Seek(at, unix.SEEK_DATA); errors.Is(err, syscall.ENXIO) { // a job can make terabytes of holes
			return false, nil
		} else if err != nil {
			return false, err
		}
		n, err := f.ReadAt(buffer, at)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if m.inBytes(buffer[:n]) {
			return true, nil
		}
	}
}

// inBytes reads text out of any format: runs of bytes that are not UTF-8 are
// left out, and a second reading drops the zeros of UTF-16.
func (m *matcher) inBytes(data []byte) bool {
	data = bytes.ToValidUTF8(data, []byte("\n"))
	return m.holds(string(data)) || bytes.IndexByte(data, 0) >= 0 && m.holds(string(bytes.ReplaceAll(data, []byte{0}, nil)))
}

// removeFiles relies on the plan having a folder after what is in it. A power
// cut after it returns brings no file back.
func (p *plan) removeFiles() error {
	folders := map[file]bool{}
	for _, f := range p.files {
		if err := f.with((*os.Root).RemoveAll); err != nil {
			return err
		}
		delete(folders, f)
		folders[file{f.dir, path.Dir(f.name)}] = true
	}
	for f := range folders {
		if err := gone(f.with(syncFolder)); err != nil {
			return err
		}
	}
	return nil
}

func (f file) with(do func(root *os.Root, name string) error) error {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return do(root, f.name)
}

func syncFolder(root *os.Root, name string) error {
	f, err := open(root, name)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}
