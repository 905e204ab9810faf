package main

import (
	"archive/zip"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
)

// extract makes one member of an archive; a link's content is its target. root
// keeps names and links from leading out of the folder.
func extract(root *os.Root, name string, info fs.FileInfo, content io.Reader) error {
	if err := root.MkdirAll(choose(info.IsDir(), name, path.Dir(name)), 0o777); err != nil || info.IsDir() {
		return err
	}
	_ = root.Remove(name) // making it says so if it is still there
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := io.ReadAll(io.LimitReader(content, 4096))
		return cmp.Or(err, root.Symlink(string(target), name))
	case !info.Mode().IsRegular():
		return errors.New("devices and pipes are not extracted")
	}
	return cmp.Or(writeFile(root.OpenFile, name, info.Mode().Perm(), content), root.Chtimes(name, time.Time{}, info.ModTime()))
}

func unzip(c *call) {
	c.parse("l t p o n j q d:")
	c.need(1, -1)
	z, err := zip.OpenReader(c.path(c.args[0]))
	c.must(c.args[0], err)
	defer z.Close()
	dir := c.path(c.value("d", "."))
	c.must(dir, os.MkdirAll(dir, 0o777))
	root, err := os.OpenRoot(dir)
	c.must(dir, err)
	defer root.Close()
	found := len(c.args) == 1
	for _, f := range z.File {
		if len(c.args) == 1 || c.among(c.args[1:], f.Name) {
			found = true
			c.ok(f.Name, c.zipMember(root, f))
		}
	}
	if !found {
		c.trouble = 11
		c.warn("%s: not found in the archive", c.args[1])
	}
}

func (c *call) zipMember(root *os.Root, f *zip.File) error {
	if c.has("l") {
		c.printf("%9d  %s   %s\n", f.UncompressedSize64, strftime(f.Modified, "%F %R"), f.Name)
		return nil
	} else if f.Flags&1 != 0 {
		return errors.New("it is encrypted")
	}
	r, err := f.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	name, isDir := strings.Trim(choose(c.has("j"), path.Base(f.Name), f.Name), "/"), f.Mode().IsDir()
	switch _, err := root.Lstat(name); {
	case c.has("p", "t"):
		_, err = io.Copy(choose[io.Writer](c.has("p"), c, io.Discard), r)
		return err
	case isDir && c.has("j"), err == nil && (isDir || c.has("n")):
		return nil
	case err == nil && !c.has("o"):
		return errors.New("it exists; use -o to overwrite")
	case !c.has("q"):
		c.print("  extracting: ", name, "\n")
	}
	return extract(root, name, f.FileInfo(), r)
}
