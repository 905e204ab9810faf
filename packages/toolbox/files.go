package main

import (
	"cmp"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func rm(c *call) {
	c.parse("r|R|recursive f|force d|dir v|verbose")
	c.need(choose(c.has("f"), 0, 1), -1)
	for _, name := range c.args {
		switch f, err := c.lookAt(name, false); {
		case c.has("f") && errors.Is(err, fs.ErrNotExist), !c.ok(name, err):
		case f.IsDir() && !c.has("r", "d"):
			c.ok(name, syscall.EISDIR)
		case f.Name() == "." || f.Name() == ".." || f.Name() == "/":
			c.warn("refusing to remove %q", name)
		default:
			c.walk(name, walker{before: func(file) bool { return c.has("r") }, after: func(f file) {
				if c.ok(f.name, os.Remove(c.path(f.name))) && c.has("v") {
					c.print("removed ", choose(f.IsDir(), "directory ", ""), "'", f.name, "'\n")
				}
			}})
		}
	}
}

func mkdir(c *call) {
	c.parse("p|parents m|mode: v|verbose")
	c.need(1, -1)
	for _, name := range c.args {
		if c.ok(name, choose(c.has("p"), os.MkdirAll, os.Mkdir)(c.path(name), 0o777)) && c.has("m") {
			c.ok(name, syscall.Chmod(c.path(name), c.newMode(c.value("m", ""), 0o777, true)))
		}
	}
}

func rmdir(c *call) {
	c.parse("p|parents")
	c.need(1, -1)
	for _, name := range c.args {
		for c.ok(name, syscall.Rmdir(c.path(name))) && c.has("p") && strings.Contains(strings.Trim(name, "/"), "/") {
			name = parent(name)
		}
	}
}

func touch(c *call) {
	c.parse("c|no-create a m d|date: t: r|reference:")
	c.need(1, -1)
	when := c.timeOption()
	if c.has("t") {
		var err error
		stamp := c.value("t", "")
		when, err = time.ParseInLocation(choose(strings.Contains(stamp, "."), "200601021504.05", "200601021504"), stamp, c.zone())
		c.must(stamp, err)
	}
	accessed, modified := choose(c.has("a") || !c.has("m"), when, time.Time{}), choose(c.has("m") || !c.has("a"), when, time.Time{})
	for _, name := range c.args {
		_, err := os.Stat(c.path(name))
		if missing := errors.Is(err, fs.ErrNotExist); missing && (c.has("c") || !c.ok(name, os.WriteFile(c.path(name), nil, 0o666))) {
			continue
		}
		c.ok(name, os.Chtimes(c.path(name), accessed, modified))
	}
}

func truncate(c *call) {
	c.parse("s|size: c|no-create")
	c.need(1, -1)
	text := c.value("s", "")
	size := int64(c.size(strings.TrimLeft(text, "+-")))
	for _, name := range c.args {
		f, err := os.OpenFile(c.path(name), os.O_WRONLY|choose(c.has("c"), 0, os.O_CREATE), 0o666)
		if c.has("c") && errors.Is(err, fs.ErrNotExist) || !c.ok(name, err) {
			continue
		}
		if info, err := f.Stat(); c.ok(name, err) {
			c.ok(name, f.Truncate(max(0, choose(isDigit(text[0]), 0, info.Size())+choose(text[0] == '-', -size, size))))
		}
		f.Close()
	}
}

func chmod(c *call) {
	for i, arg := range c.args {
		if len(arg) > 1 && arg[0] == '-' && strings.ContainsAny(arg[1:2], "rwx") {
			c.args[i] = "a" + arg // a mode, not an option
		}
	}
	c.parse("R|recursive")
	c.need(2, -1)
	for _, name := range c.args[1:] {
		c.walk(name, walker{follow: followRoot, before: func(f file) bool {
			if !f.isLink() {
				c.ok(f.name, syscall.Chmod(c.path(f.name), c.newMode(c.args[0], f.stat().Mode&0o7777, f.IsDir())))
			}
			return c.has("R")
		}})
	}
}

// newMode applies a mode such as 644 or u+x,go-w.
func (c *call) newMode(text string, mode uint32, isDir bool) uint32 {
	if n, err := strconv.ParseUint(text, 8, 12); err == nil {
		return uint32(n)
	}
	if !regexp.MustCompile(`^([ugoa]*([-+=][rwxXst]*)+,)+$`).MatchString(text + ",") {
		c.fatal("invalid mode: %q", text)
	}
	for clause := range strings.SplitSeq(text, ",") {
		var who, op uint32
		for _, ch := range clause {
			bits := map[rune]uint32{'r': 0o444, 'w': 0o222, 'x': 0o111, 's': 0o6000, 't': 0o1000, 'X': choose[uint32](isDir || mode&0o111 != 0, 0o111, 0)}[ch]
			who |= map[rune]uint32{'u': 0o4700, 'g': 0o2070, 'o': 0o1007, 'a': 0o7777}[ch]
			switch {
			case ch == '=':
				mode &^= cmp.Or(who, 0o7777)
				op = '+'
			case ch == '+' || ch == '-':
				op = uint32(ch)
			case op == '+':
				mode |= bits & cmp.Or(who, 0o7755)
			default:
				mode &^= bits & cmp.Or(who, 0o7755)
			}
		}
	}
	return mode
}

func mktemp(c *call) {
	c.parse("d|directory p: tmpdir? t u|dry-run q|quiet suffix:")
	c.need(0, 1)
	template := c.operands("tmp.XXXXXXXXXX")[0] + c.value("suffix", "")
	end := strings.LastIndex(template, "XXX") + 3
	if end < 3 {
		c.fatal("the template %q needs XXX", template)
	}
	name := []byte(template)
	for i := len(strings.TrimRight(template[:end], "X")); i < end; i++ {
		name[i] = choose(rand.N(2) == 0, byte('a'), 'A') + rand.N[byte](26)
	}
	made := string(name)
	if len(c.args) == 0 || c.has("p", "tmpdir", "t") {
		made = join(cmp.Or(c.value("p", ""), c.value("tmpdir", ""), c.getenv("TMPDIR"), "/tmp"), made)
	}
	if c.has("d") && !c.has("u") {
		c.must(made, os.Mkdir(c.path(made), 0o700))
	} else if !c.has("u") {
		f, err := os.OpenFile(c.path(made), os.O_CREATE|os.O_EXCL, 0o600)
		c.must(made, err)
		f.Close()
	}
	c.print(made, "\n")
}

func basename(c *call) {
	c.parse("a|multiple s|suffix:")
	suffix := c.value("s", "")
	if c.need(1, choose(c.has("a", "s"), -1, 2)); !c.has("a", "s") && len(c.args) == 2 {
		c.args, suffix = c.args[:1], c.args[1]
	}
	for _, name := range c.args {
		base := choose(name == "", "", filepath.Base(name))
		c.print(cmp.Or(strings.TrimSuffix(base, suffix), base), "\n")
	}
}

func parent(name string) string {
	dir, _ := filepath.Split(strings.TrimRight(name, "/"))
	return cmp.Or(strings.TrimRight(dir, "/"), choose(strings.HasPrefix(name, "/"), "/", "."))
}

func dirname(c *call) {
	c.parse("")
	c.need(1, -1)
	for _, name := range c.args {
		c.print(parent(name), "\n")
	}
}

// canonical resolves a name, of which so many last parts may be missing.
func (c *call) canonical(name string, missing int) (string, error) {
	name = c.absolute(name)
	resolved, err := filepath.EvalSymlinks(name)
	if missing == 0 || !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	dir, err := c.canonical(parent(name), missing-1)
	return filepath.Join(dir, filepath.Base(name)), err
}

func (c *call) absolute(name string) string {
	if strings.HasPrefix(name, "/") {
		return name
	}
	return join(c.cwd(), name)
}

func realpath(c *call) {
	c.parse("f|canonicalize e|canonicalize-existing m|canonicalize-missing n|no-newline relative-to:")
	c.need(1, -1)
	for _, name := range c.args {
		found, err := os.Readlink(c.path(name))
		if c.name == "realpath" || c.has("f", "e", "m") {
			found, err = c.canonical(name, choose(c.has("m"), -1, choose(c.has("e"), 0, 1)))
		}
		if err == nil && c.has("relative-to") {
			found = c.relative(c.value("relative-to", ""), found)
		}
		if err != nil && c.name == "readlink" {
			c.status = 1
		} else if c.ok(name, err) {
			c.print(found, choose(c.has("n"), "", "\n"))
		}
	}
}

// relative is the way from dir to name.
func (c *call) relative(dir, name string) string {
	from, err := c.canonical(dir, -1)
	c.must(dir, err)
	to, err := c.canonical(name, -1)
	c.must(name, err)
	way, err := filepath.Rel(from, to)
	c.must(name, err)
	return way
}
