package volume

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"bailey/packages/machine"
)

// A State is a folder at the top of the volume that is part of a backup.
type State struct {
	Name string
	UID  int
	// Stays reports whether an entry of the folder belongs to this machine: it is
	// in no backup, and a restore leaves it. It may be nil.
	Stays func(name string) bool
	// Marked says that its service must learn of a restore.
	Marked bool
}

func (s State) stays(name string) bool { return s.Stays != nil && s.Stays(name) }

// In an archive each tree is under KIND/NAME, and a folder comes after what it holds.
const (
	stateKind, areaKind, homeKind = "state", "areas", "homes"

	maxPath = 4096

	// A file with holes is an empty entry with its size, and an entry for each
	// extent. So holes, which cost a job nothing, cost a backup nothing.
	sizeRecord, offsetRecord, extentSuffix = "BAILEY.size", "BAILEY.offset", ".extent-"
)

// Archive writes the states, the areas and the homes. Nothing may change them meanwhile.
func (v *Volume) Archive(w *tar.Writer, states []State) error {
	names, err := v.Homes()
	for _, name := range names {
		_, unmounted := v.Home(name)
		err = errors.Join(err, unmounted)
	}
	if err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, s := range states {
		if err := archiveTree(w, path.Join(stateKind, s.Name), v.stateDir(s), s.stays); err != nil {
			return err
		}
	}
	dirs := map[string]string{}
	for _, a := range v.areas() {
		dirs[path.Join(areaKind, path.Base(a.base))] = a.dir
	}
	for name := range v.homes {
		dirs[path.Join(homeKind, name)] = v.home(name).dir
	}
	for _, tree := range slices.Sorted(maps.Keys(dirs)) {
		if err := archiveTree(w, tree, dirs[tree], State{}.stays); err != nil {
			return err
		}
	}
	return nil
}

func (v *Volume) stateDir(s State) string { return v.path(path.Join(machine.Perm, s.Name)) }

// An archiver follows no link, and leaves out sockets, pipes and extended attributes.
type archiver struct {
	w     *tar.Writer
	root  *os.Root
	tree  string
	skip  func(name string) bool
	links map[uint64]string // the first name of each file that has several
}

func archiveTree(w *tar.Writer, tree, dir string, skip func(string) bool) error {
	root, err := os.OpenRoot(dir)
	if err == nil {
		defer root.Close()
		err = archiver{w, root, tree, skip, map[uint64]string{}}.entry(".")
	}
	if err != nil {
		return fmt.Errorf("copy %s: %w", tree, nameless(err))
	}
	return nil
}

// nameless drops a file's name from an error: it is private, and a job chose it.
func nameless(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

func (a archiver) entry(name string) error {
	if len(name) > maxPath {
		return fmt.Errorf("a path has over %d bytes: remove the deepest folders", maxPath)
	}
	info, err := a.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) { // a temporary file of the gateway or the vault, which keep running
		return nil
	} else if err != nil {
		return err
	}
	h := &tar.Header{Name: path.Join(a.tree, name), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch info.Mode().Type() {
	case 0:
		return a.file(name, h)
	case fs.ModeDir:
		h.Typeflag, err = tar.TypeDir, a.folder(name)
	case fs.ModeSymlink:
		h.Typeflag = tar.TypeSymlink
		h.Linkname, err = a.root.Readlink(name)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return a.w.WriteHeader(h)
}

func (a archiver) folder(name string) error {
	dir, err := a.root.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	for {
		entries, err := dir.Readdirnames(256)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, entry := range entries {
			if name == "." && a.skip(entry) {
				continue
			}
			if err := a.entry(path.Join(name, entry)); err != nil {
				return err
			}
		}
	}
}

func (a archiver) file(name string, h *tar.Header) error {
	f, err := a.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	var st unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &st); err != nil {
		return err
	}
	if first, ok := a.links[st.Ino]; ok {
		h.Typeflag, h.Linkname = tar.TypeLink, first
		return a.w.WriteHeader(h)
	} else if st.Nlink > 1 {
		a.links[st.Ino] = h.Name
	}
	if hole, _ := f.Seek(0, unix.SEEK_HOLE); hole == st.Size { // it fails, with 0, in an empty file
		return a.content(*h, f, 0, st.Size)
	}
	h.PAXRecords = map[string]string{sizeRecord: strconv.FormatInt(st.Size, 10)}
	if err := a.w.WriteHeader(h); err != nil {
		return err
	}
	return eachExtent(f, func(start, end int64) error {
		extent, offset := *h, strconv.FormatInt(start, 10)
		extent.Name, extent.PAXRecords = h.Name+extentSuffix+offset, map[string]string{offsetRecord: offset}
		return a.content(extent, f, start, end)
	})
}

func (a archiver) content(h tar.Header, f *os.File, start, end int64) error {
	h.Size = end - start
	if err := a.w.WriteHeader(&h); err != nil {
		return err
	}
	_, err := io.CopyN(a.w, io.NewSectionReader(f, start, h.Size), h.Size)
	return err
}
