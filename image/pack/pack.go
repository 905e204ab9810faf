// Package pack builds packs: read-only file systems that a job has as its root.
//
// Archives are never unpacked on the computer that builds. Their names live in
// a tree in memory and their contents in one spool file, so that no name or
// link can lead anywhere but into the pack, and no root is needed.
package pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/erofs/go-erofs"
)

// A Source is what a pack is made of: one of the two.
type Source struct {
	Debian []string // names of packages
	OCI    string   // a registry's reference, a layout's folder, or a file from `docker save`

	without []string // patterns of the names of Debian's files to leave out
}

// Browser is Chromium without what only a graphics card or a window would use.
var Browser = Source{
	Debian: []string{"chromium-headless-shell", "libnss3-tools", "fonts-dejavu-core"},
	without: []string{
		"libLLVM*", "libz3.*", "*_dri.so", "libGLX_mesa.*", "libVk*", "libicu*", "libxml2.*",
		"chrome_[12]00_percent.pak", "resources.pak", "chrome_crashpad_handler",
	},
}

func (s Source) String() string {
	if s.OCI != "" {
		return "image " + s.OCI
	}
	return "Debian's " + strings.Join(s.Debian, ", ")
}

// Progress is told of each step.
type Progress func(format string, args ...any)

type builder struct {
	root     *node
	spool    *os.File
	spooled  atomic.Int64 // bytes
	entries  atomic.Int64
	progress Progress
	without  []string
}

// Build writes a pack to a file. If it fails, the file is left as it was.
func Build(ctx context.Context, source Source, file string, progress Progress) error {
	work, err := os.MkdirTemp(filepath.Dir(file), ".pack-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	b := &builder{root: newFolder(), progress: progress, without: source.without}
	if b.spool, err = os.Create(filepath.Join(work, "spool")); err != nil {
		return err
	}
	defer b.spool.Close()
	var env []string
	if source.OCI != "" {
		env, err = b.addImage(ctx, source.OCI)
	} else {
		err = b.addDebian(ctx, source.Debian)
	}
	if err != nil {
		return err
	}
	if err := b.fitCell(env); err != nil {
		return err
	}
	progress("Writing the pack...")
	out, err := os.Create(filepath.Join(work, "pack"))
	if err != nil {
		return err
	}
	w := erofs.Create(out, erofs.WithTempDir(work), erofs.WithBuildTime(0, 0))
	if err := cmp.Or(b.write(ctx, w, "/", b.root, map[*node]string{}), w.Close(), out.Close()); err != nil {
		return fmt.Errorf("write the pack: %w", err)
	}
	return os.Rename(out.Name(), file)
}

// write adds a folder's contents. Every file is readable by all, since a job
// owns none, and has no other permission but to be run. The writer has no hard
// links, so a file's further names become symbolic links; written holds its first.
func (b *builder) write(ctx context.Context, w *erofs.Writer, dir string, folder *node, written map[*node]string) error {
	for _, base := range slices.Sorted(maps.Keys(folder.children)) {
		var err error
		switch n, name := folder.children[base], path.Join(dir, base); {
		case n.children != nil:
			err = cmp.Or(w.Mkdir(name, 0o755), b.write(ctx, w, name, n, written))
		case n.link != "" || written[n] != "":
			err = w.Symlink(cmp.Or(n.link, written[n]), name)
		default:
			written[n] = name
			err = writeFile(w, name, n)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(w *erofs.Writer, name string, n *node) error {
	f, err := w.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, n.open())
	mode := fs.FileMode(0o644)
	if n.executable {
		mode = 0o755
	}
	return errors.Join(err, f.Close(), w.Chmod(name, mode), w.Chtimes(name, n.modified, n.modified))
}
