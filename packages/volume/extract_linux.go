package volume

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

// extractTree writes the entries of one tree into dir, from h on. The entry of
// the tree's own folder is its last. Nothing leads out of dir.
func extractTree(r *tar.Reader, h *tar.Header, tree, dir string, uid int) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for h.Name != tree {
		name, ok := strings.CutPrefix(h.Name, tree+"/")
		if !ok {
			return fmt.Errorf("the archive leaves %s unfinished", tree)
		}
		if err := extract(root, r, h, name, tree, uid); err != nil {
			return fmt.Errorf("write %s: %w", tree, nameless(err))
		}
		if h, err = r.Next(); err != nil {
			return fmt.Errorf("read the archive: %w", err)
		}
	}
	return nil
}

func extract(root *os.Root, r io.Reader, h *tar.Header, name, tree string, uid int) error {
	err := root.MkdirAll(path.Dir(name), 0o700)
	if err != nil {
		return err
	}
	switch h.Typeflag {
	case tar.TypeLink:
		return root.Link(strings.TrimPrefix(h.Linkname, tree+"/"), name)
	case tar.TypeSymlink:
		return cmp.Or(root.Symlink(h.Linkname, name), root.Lchown(name, uid, uid))
	case tar.TypeDir:
		err = root.MkdirAll(name, 0o700)
	case tar.TypeReg:
		if offset, ok := h.PAXRecords[offsetRecord]; ok {
			name = strings.TrimSuffix(name, extentSuffix+offset)
		}
		err = extractFile(root, r, h, name)
	default:
		err = errors.New("it holds an unknown kind of entry")
	}
	if err != nil {
		return err
	}
	return cmp.Or(root.Lchown(name, uid, uid), root.Chmod(name, fs.FileMode(h.Mode).Perm()), root.Chtimes(name, h.ModTime, h.ModTime))
}

func extractFile(root *os.Root, r io.Reader, h *tar.Header, name string) error {
	size, err1 := strconv.ParseInt(cmp.Or(h.PAXRecords[sizeRecord], "0"), 10, 64)
	offset, err2 := strconv.ParseInt(cmp.Or(h.PAXRecords[offsetRecord], "0"), 10, 64)
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if size > 0 {
		err = f.Truncate(size)
	} else {
		_, err = io.Copy(io.NewOffsetWriter(f, offset), r)
	}
	return cmp.Or(err, f.Close())
}
