package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

func ls(c *call) {
	c.trouble = 2
	c.parse("l a|all A|almost-all h|human-readable d|directory R|recursive t S r|reverse 1 F|classify p L|dereference n color? time-style:")
	var files, dirs []file
	for _, name := range c.operands(".") {
		switch f, err := c.lookAt(name, c.has("L") || !c.has("l", "n", "d", "F")); {
		case !c.ok(name, err):
		case f.IsDir() && !c.has("d"):
			dirs = append(dirs, f)
		default:
			files = append(files, f)
		}
	}
	c.list(c.ordered(files), "")
	for i, dir := range c.ordered(dirs) {
		c.print(choose(i > 0 || len(files) > 0, "\n", ""))
		c.listDir(dir.name)
	}
}

func (c *call) ordered(files []file) []file {
	slices.SortFunc(files, func(a, b file) int {
		byOption := map[string]int{"t": b.ModTime().Compare(a.ModTime()), "S": cmp.Compare(b.Size(), a.Size())}[c.last("t", "S")]
		return cmp.Or(byOption, strings.Compare(a.name, b.name)) * choose(c.has("r"), -1, 1)
	})
	return files
}

// listDir looks at the entries only if it must: a plain `ls /` touches no area.
func (c *call) listDir(dir string) {
	if len(c.args) > 1 || c.has("R") {
		c.print(dir, ":\n")
	}
	entries, err := os.ReadDir(c.path(dir))
	c.ok(dir, err)
	names := choose(c.has("a"), []string{".", ".."}, nil)
	for _, entry := range entries {
		if c.has("a", "A") || entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}
	if !c.has("l", "n", "R", "t", "S", "r", "F", "p") {
		for _, name := range slices.Sorted(slices.Values(names)) {
			c.print(name, "\n")
		}
		return
	}
	var files []file
	var blocks int64
	for _, name := range names {
		if f, err := c.lookAt(join(dir, name), c.has("L")); c.ok(name, err) {
			files, blocks = append(files, f), blocks+f.stat().Blocks
		}
	}
	if c.has("l", "n") {
		c.print("total ", c.amount(blocks*512, 1024), "\n")
	}
	c.list(c.ordered(files), join(dir, ""))
	for _, f := range files {
		if c.has("R") && f.IsDir() && f.Name() != "." && f.Name() != ".." {
			c.print("\n")
			c.listDir(f.name)
		}
	}
}

func (c *call) list(files []file, prefix string) {
	rows := make([][4]string, len(files))
	var widths [4]int
	for i, f := range files {
		rows[i] = [4]string{fmt.Sprint(f.stat().Nlink), c.owner("passwd", f.stat().Uid), c.owner("group", f.stat().Gid), c.amount(f.Size(), 1)}
		for j, cell := range rows[i] {
			widths[j] = max(widths[j], len(cell))
		}
	}
	for i, f := range files {
		name, mode, r := strings.TrimPrefix(f.name, prefix), modeText(f.stat().Mode), rows[i]
		switch {
		case f.isLink() && c.has("l", "n"):
			name += " -> " + c.linkTarget(f)
		case f.IsDir() && c.has("F", "p"):
			name += "/"
		case c.has("F") && f.Mode()&0o111 != 0:
			name += choose(f.isLink(), "@", "*")
		}
		if c.has("l", "n") {
			c.printf("%s %*s %-*s %-*s %*s %s ", mode, widths[0], r[0], widths[1], r[1], widths[2], r[2], widths[3], r[3], c.listedTime(f.ModTime()))
		}
		c.print(name, "\n")
	}
}

func (c *call) listedTime(t time.Time) string {
	style, age := c.value("time-style", ""), time.Since(t)
	layout := map[string]string{"long-iso": "%F %R", "full-iso": fullTime}[style]
	recent := -time.Minute < age && age < 182*24*time.Hour
	return strftime(t.In(c.zone()), cmp.Or(layout, strings.TrimPrefix(style, "+"), choose(recent, "%b %e %R", "%b %e  %Y")))
}

func (c *call) linkTarget(f file) string {
	if !f.isLink() {
		return ""
	}
	target, err := os.Readlink(c.path(f.name))
	c.ok(f.name, err)
	return target
}

func modeText(mode uint32) string {
	text := []byte{"?pc?d?b?-?l?s???"[mode>>12&15]}
	for i, letter := range []byte("rwxrwxrwx") {
		set := mode&(0o400>>i) != 0
		if letter == 'x' && mode&(0o4000>>(i/3)) != 0 {
			text = append(text, choose(set, "sst", "SST")[i/3])
		} else {
			text = append(text, choose(set, letter, '-'))
		}
	}
	return string(text)
}

// amount shows bytes in units, rounded up, or under -h as in 1.5K and 23M.
func (c *call) amount(bytes, unit int64) string {
	up := func(n, unit int64) int64 { return (n + unit - 1) / unit }
	if !c.has("h") || bytes < 1024 {
		return strconv.FormatInt(up(bytes, choose(c.has("h"), 1, unit)), 10)
	}
	suffixes := "KMGTPE"
	for unit = 1024; up(bytes, unit) >= 1024; unit <<= 10 {
		suffixes = suffixes[1:]
	}
	if tenths := up(bytes*10, unit); tenths < 100 {
		return fmt.Sprintf("%d.%d%c", tenths/10, tenths%10, suffixes[0])
	}
	return fmt.Sprintf("%d%c", up(bytes, unit), suffixes[0])
}
