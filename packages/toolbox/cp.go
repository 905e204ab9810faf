package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// pairs calls each with every source of cp, mv or ln and its destination.
func (c *call) pairs(followDestination bool, each func(from, to string)) {
	if c.has("t") {
		c.args = append(c.args, c.value("t", ""))
	}
	c.need(2, -1)
	sources, last := c.args[:len(c.args)-1], c.args[len(c.args)-1]
	f, err := c.lookAt(last, followDestination)
	into := err == nil && f.IsDir() && !c.has("T")
	if !into && (len(sources) > 1 || c.has("t")) {
		c.fatal("%s: Not a directory", last)
	}
	for _, from := range sources {
		to := choose(into, join(last, filepath.Base(from)), last)
		if each(from, to); c.has("v") && c.status == 0 {
			c.printf("'%s' -> '%s'\n", from, to)
		}
	}
}

func cp(c *call) {
	c.parse("r|R|recursive a|archive p|preserve f|force n|no-clobber u|update L|dereference P|d|no-dereference " +
		"t|target-directory: T|no-target-directory v|verbose")
	follow := choose(c.has("L") || !c.has("r", "a", "P"), followAll, followNone)
	c.pairs(true, func(from, to string) {
		if f, err := c.lookAt(from, follow > 0); err == nil && f.IsDir() && !c.has("r", "a") {
			c.warn("%s is a directory; use -r", from)
		} else {
			c.copyTree(from, to, follow, c.has("a", "p"))
		}
	})
}

func (c *call) copyTree(from, to string, follow int, preserve bool) {
	target := func(f file) string {
		if f.depth == 0 {
			return to
		}
		return join(to, strings.TrimPrefix(f.name, from))
	}
	var top fs.FileInfo // the copy, which must not be copied again
	c.walk(from, walker{follow: follow, before: func(f file) bool {
		if top != nil && os.SameFile(top, f.FileInfo) {
			c.warn("cannot copy %s into itself", from)
			return false
		}
		copied := c.ok(target(f), c.copyOne(f, target(f)))
		if f.depth == 0 {
			top, _ = os.Stat(c.path(to)) // without it there is no loop
		}
		return copied
	}, after: func(f file) {
		if preserve && !f.isLink() && c.status == 0 && !c.has("n", "u") {
			c.ok(target(f), errors.Join(os.Chmod(c.path(target(f)), f.Mode()), os.Chtimes(c.path(target(f)), time.Time{}, f.ModTime())))
		}
	}})
}

func (c *call) copyOne(f file, to string) error {
	old, err := c.lookAt(to, !f.isLink())
	exists := err == nil
	switch {
	case exists && os.SameFile(old.FileInfo, f.FileInfo):
		return errors.New("is the same file as " + f.name)
	case exists && f.IsDir() && old.IsDir(), exists && c.keeps(old, f):
		return nil
	case f.IsDir():
		return os.Mkdir(c.path(to), f.Mode().Perm()|0o700)
	case f.isLink():
		link, err := os.Readlink(c.path(f.name))
		if exists && err == nil {
			err = syscall.Unlink(c.path(to))
		}
		return errors.Join(err, os.Symlink(link, c.path(to)))
	case exists && c.has("f") && old.Mode()&0o200 == 0:
		c.ok(to, syscall.Unlink(c.path(to)))
	}
	in, err := c.open(f.name)
	if err != nil {
		return errors.New("cannot read " + f.name + ": " + reason(err))
	}
	defer in.Close()
	return writeFile(os.OpenFile, c.path(to), f.Mode().Perm(), in.r)
}

// keeps reports whether -n or -u protects old from f.
func (c *call) keeps(old, f file) bool {
	return c.has("n") || c.has("u") && !f.ModTime().After(old.ModTime())
}

func writeFile(open func(string, int, fs.FileMode) (*os.File, error), name string, mode fs.FileMode, r io.Reader) error {
	f, err := open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, r)
	return errors.Join(err, f.Close())
}

func mv(c *call) {
	c.parse("f|force n|no-clobber u|update t|target-directory: T|no-target-directory v|verbose")
	c.pairs(true, func(from, to string) {
		f, err := c.lookAt(from, false)
		old, oldErr := c.lookAt(to, false)
		if !c.ok(from, err) || oldErr == nil && c.keeps(old, f) {
			return
		}
		if err := syscall.Rename(c.path(from), c.path(to)); !errors.Is(err, syscall.EXDEV) {
			c.ok(from+" to "+to, err)
			return
		}
		if oldErr == nil && !c.ok(to, choose(f.IsDir(), syscall.Rmdir, syscall.Unlink)(c.path(to))) {
			return
		}
		move := &call{process: c.process, name: c.name, out: c.out, trouble: 1}
		if move.copyTree(from, to, followNone, true); move.status == 0 {
			move.ok(from, os.RemoveAll(c.path(from)))
		}
		c.status = max(c.status, move.status)
	})
}

func ln(c *call) {
	c.parse("s|symbolic f|force n|no-dereference r|relative t|target-directory: T|no-target-directory v|verbose")
	if len(c.args) == 1 && !c.has("t") {
		c.args = append(c.args, ".")
	}
	c.pairs(!c.has("n"), func(from, to string) {
		if old, err := c.lookAt(to, false); err == nil && c.has("f") {
			if f, err := c.lookAt(from, false); err == nil && os.SameFile(f.FileInfo, old.FileInfo) {
				c.warn("%s and %s are the same file", from, to)
				return
			}
			c.ok(to, syscall.Unlink(c.path(to)))
		}
		switch {
		case !c.has("s"):
			c.ok(to, os.Link(c.path(from), c.path(to)))
		case c.has("r"):
			c.ok(to, os.Symlink(c.relative(parent(to), from), c.path(to)))
		default:
			c.ok(to, os.Symlink(from, c.path(to)))
		}
	})
}
