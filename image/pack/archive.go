package pack

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"bailey/packages/api"
)

// maxEntries bounds the names in all archives together, counting each folder on their way.
const maxEntries = 20_000_000

// An entry is a member of an archive.
type entry struct {
	name   string // absolute and clean
	node   *node  // nil for a device or a pipe, which a pack leaves out
	sameAs string // a hard link's other name
}

// An archive is a package or a layer.
type archive struct {
	name string
	open func() (io.ReadCloser, error) // its tar stream
}

// readAll spools the archives, several at a time, and returns the entries of each.
func (b *builder) readAll(ctx context.Context, archives []archive, keep func(name string) bool) ([][]entry, error) {
	all := make([][]entry, len(archives))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(min(runtime.NumCPU(), 4))
	for i, a := range archives {
		g.Go(func() (err error) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			b.progress("Unpacking %d of %d: %s", i+1, len(archives), a.name)
			if all[i], err = b.read(ctx, a, keep); err != nil {
				return fmt.Errorf("unpack %s: %w", a.name, err)
			}
			return nil
		})
	}
	return all, g.Wait()
}

func (b *builder) read(ctx context.Context, a archive, keep func(string) bool) (entries []entry, err error) {
	stream, err := a.open()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	for r := tar.NewReader(stream); ctx.Err() == nil; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream) // checksums are checked at the end
			return entries, err
		} else if err != nil {
			return nil, err
		}
		if name := path.Join("/", h.Name); name != "/" && keep(name) {
			e, err := b.spoolEntry(name, h, r)
			if err != nil {
				return nil, err
			}
			entries = append(entries, e)
		}
	}
	return nil, ctx.Err()
}

func (b *builder) spoolEntry(name string, h *tar.Header, content io.Reader) (e entry, err error) {
	if len(name) > maxPath || len(path.Base(name)) > maxName || len(h.Linkname) > maxPath {
		return e, fmt.Errorf("the name or link of %.100q is too long", name)
	}
	end := b.spooled.Add(min(h.Size, api.MaxPack+1))
	if h.Size < 0 || end > api.MaxPack || b.entries.Add(int64(strings.Count(name, "/"))) > maxEntries {
		return e, fmt.Errorf("there are too many files, or more than %d GiB", api.MaxPack>>30)
	}
	switch e.name = name; h.Typeflag {
	case tar.TypeDir:
		e.node = newFolder()
	case tar.TypeSymlink:
		if h.Linkname != "" {
			e.node = &node{link: h.Linkname}
		}
	case tar.TypeLink:
		e.sameAs = path.Join("/", h.Linkname)
	case tar.TypeReg, tar.TypeGNUSparse:
		start := end - h.Size
		e.node = &node{content: io.NewSectionReader(b.spool, start, h.Size), size: h.Size, executable: h.Mode&0o111 != 0, modified: h.ModTime}
		_, err = io.Copy(io.NewOffsetWriter(b.spool, start), content)
	}
	return e, err
}

// apply puts an entry in the tree. A folder that is there keeps its contents.
func (b *builder) apply(e entry) error {
	if e.sameAs != "" {
		if e.node = b.root.find(e.sameAs); e.node == nil || e.node.children != nil {
			return fmt.Errorf("%q is a hard link to %q, which is no file of the pack", e.name, e.sameAs)
		}
	}
	if old := b.root.find(e.name); e.node == nil || old != nil && old.children != nil && e.node.children != nil {
		return nil
	}
	return b.root.put(e.name, e.node)
}

// under reports whether a name is in one of the folders.
func under(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(dir string) bool { return strings.HasPrefix(name, dir+"/") })
}
