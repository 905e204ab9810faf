package main

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

// A file is one that was found, under the name by which the user would know it.
type file struct {
	fs.FileInfo
	name  string
	depth int
}

func (f file) stat() *syscall.Stat_t {
	st, _ := f.Sys().(*syscall.Stat_t)
	return st
}

func (f file) isLink() bool { return f.Mode()&fs.ModeSymlink != 0 }

// Which symbolic links a walk follows: those above this depth.
const (
	followNone = 0
	followRoot = 1
	followAll  = 1 << 30
)

// A walker visits each file before what is in it, which it may decline, and after.
type walker struct {
	follow int
	before func(file) bool
	after  func(file)
}

// lookAt describes a file, or what it links to if follow is set and that exists.
func (c *call) lookAt(name string, follow bool) (file, error) {
	if follow {
		if info, err := os.Stat(c.path(name)); err == nil {
			return file{FileInfo: info, name: name}, nil
		}
	}
	info, err := os.Lstat(c.path(name))
	return file{FileInfo: info, name: name}, err
}

// walk visits a tree in the order of its names.
func (c *call) walk(root string, w walker) { c.walkBelow(root, w, nil) }

func (c *call) walkBelow(name string, w walker, above []file) {
	c.alive()
	f, err := c.lookAt(name, len(above) < w.follow)
	if f.depth = len(above); !c.ok(name, err) {
		return
	}
	if slices.ContainsFunc(above, func(a file) bool { return os.SameFile(a.FileInfo, f.FileInfo) }) {
		c.warn("%s: file system loop", name)
		return
	}
	if (w.before == nil || w.before(f)) && f.IsDir() {
		entries, err := os.ReadDir(c.path(name))
		c.ok(name, err)
		for _, entry := range entries {
			c.walkBelow(join(name, entry.Name()), w, append(above, f))
		}
	}
	if w.after != nil {
		w.after(f)
	}
}

// join does not clean, so that names are shown as they were typed.
func join(dir, name string) string {
	return strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(name, "/")
}
