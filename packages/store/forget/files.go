package forget

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	chunk   = 256 << 10
	overlap = 4 * maxText // so that a phrase, even escaped, is whole in one chunk
)

// A file is a file, link or folder to remove, or a folder on the way to one.
type file struct {
	name           string
	folder, doomed bool
	inside         []*file
}

// A fileSearch is under way in one area.
type fileSearch struct {
	*plan
	at     *cursor
	buffer []byte
}

// findFiles adds what matches under dir, which jobs know as area.
func (p *plan) findFiles(ctx context.Context, dir, area string) error {
	top := &file{name: dir}
	err := within(dir, func(at *cursor) error {
		return fileSearch{p, at, make([]byte, overlap+chunk)}.folder(ctx, top, area)
	})
	if err != nil {
		return fmt.Errorf("search %s: %w", area, err)
	}
	if top.inside != nil {
		p.files = append(p.files, top)
	}
	return nil
}

// folder fills in the folder that the cursor is in. shown is its path, or enough of the start.
func (s fileSearch) folder(ctx context.Context, parent *file, shown string) error {
	const enough = 1000 // bytes
	entries, err := s.at.folder.ReadDir(-1)
	for _, entry := range entries {
		if err != nil || ctx.Err() != nil {
			break
		}
		f := &file{name: entry.Name(), folder: entry.IsDir(), doomed: parent.doomed || s.holds(entry.Name())}
		name := shown
		if len(name) < enough {
			name = path.Join(name, f.name)
		}
		if f.folder {
			err = s.at.in(f.name, func() error { return s.folder(ctx, f, name) })
		} else if !f.doomed {
			f.doomed, err = s.inFile(f.name, entry.Type())
		}
		if f.doomed {
			s.show("file", name)
		}
		if f.doomed || f.inside != nil {
			parent.inside = append(parent.inside, f)
		}
	}
	return cmp.Or(gone(err), ctx.Err())
}

func (s fileSearch) inFile(name string, kind fs.FileMode) (bool, error) {
	if kind == fs.ModeSymlink {
		n, err := unix.Readlinkat(s.at.fd(), name, s.buffer)
		return err == nil && s.matcher.holds(string(s.buffer[:n])), gone(err)
	}
	if !kind.IsRegular() {
		return false, nil
	}
	f, err := s.at.open(name, 0, 0o400)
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
		n, err := f.ReadAt(s.buffer, at)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if s.matcher.inBytes(s.buffer[:n]) {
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

// removeFiles removes the plan's files. A power cut after it returns brings none back.
func (p *plan) removeFiles() error {
	for _, top := range p.files {
		if err := within(top.name, top.removeInside); err != nil {
			return fmt.Errorf("remove a file: %w", err)
		}
	}
	return nil
}

func (parent *file) removeInside(at *cursor) (err error) {
	for _, f := range parent.inside {
		flags := 0
		if f.folder {
			flags, err = unix.AT_REMOVEDIR, at.in(f.name, func() error { return f.removeInside(at) })
		}
		if f.doomed && err == nil {
			err = gone(unix.Unlinkat(at.fd(), f.name, flags))
		}
		if err != nil {
			return err
		}
	}
	if parent.doomed || !slices.ContainsFunc(parent.inside, func(f *file) bool { return f.doomed }) {
		return nil
	}
	return at.folder.Sync()
}
