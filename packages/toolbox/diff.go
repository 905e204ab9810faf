package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

func diff(c *call) {
	c.trouble = 2
	c.parse("u U|unified: q|brief r|recursive N|new-file i|ignore-case w|ignore-all-space b|ignore-space-change strip-trailing-cr a|text color?")
	c.need(2, 2)
	a, b := c.args[0], c.args[1]
	switch dirA, dirB := c.isDir(a), c.isDir(b); {
	case dirA && dirB:
		c.diffDirs(a, b)
	default:
		c.diffFiles(choose(dirA, join(a, filepath.Base(b)), a), choose(dirB, join(b, filepath.Base(a)), b), "")
	}
}

func (c *call) isDir(name string) bool {
	f, err := c.lookAt(name, true)
	return err == nil && f.IsDir()
}

func (c *call) absent(name string) bool {
	_, err := c.lookAt(name, true)
	return err != nil && name != "-"
}

func (c *call) diffDirs(dirA, dirB string) {
	var names []string
	for _, dir := range []string{dirA, dirB} {
		entries, err := os.ReadDir(c.path(dir))
		c.ok(dir, choose(c.absent(dir), nil, err))
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	heading := "diff"
	for i, o := range c.options {
		heading += choose(i == 0, " -", "") + o.name + o.value
	}
	for _, name := range slices.Compact(names) {
		switch a, b := join(dirA, name), join(dirB, name); {
		case !c.has("N") && (c.absent(a) || c.absent(b)):
			c.printf("Only in %s: %s\n", choose(c.absent(a), dirB, dirA), name)
			c.status = max(c.status, 1)
		case !c.isDir(a) && !c.isDir(b):
			c.diffFiles(a, b, heading+" "+a+" "+b+"\n")
		case c.has("r"):
			c.diffDirs(a, b)
		default:
			c.printf("Common subdirectories: %s and %s\n", a, b)
		}
	}
}

// comparable returns a file's lines, and each as the options want it compared.
func (c *call) comparable(name string) (lines, keys []string) {
	if c.has("N") && c.absent(name) {
		return nil, nil
	}
	for line := range strings.Lines(c.readFile(name)) {
		lines = append(lines, line)
		switch {
		case c.has("w"):
			line = strings.Join(strings.Fields(line), "")
		case c.has("b"):
			line = strings.Join(strings.Fields("."+line), " ")
		case c.has("strip-trailing-cr"):
			line = strings.Replace(line, "\r\n", "\n", 1)
		}
		keys = append(keys, choose(c.has("i"), strings.ToLower(line), line))
	}
	return lines, keys
}

// changes compares a and b. The library gives up after so many changes and calls
// the rest one change, so each is compared again.
func changes(a, b []string) (all []lcs.Diff) {
	for _, d := range lcs.DiffLines(a, b) {
		if size := d.End - d.Start + d.ReplEnd - d.ReplStart; size < 50 || size == len(a)+len(b) {
			all = append(all, d)
			continue
		}
		for _, e := range changes(a[d.Start:d.End], b[d.ReplStart:d.ReplEnd]) {
			all = append(all, lcs.Diff{Start: d.Start + e.Start, End: d.Start + e.End, ReplStart: d.ReplStart + e.ReplStart, ReplEnd: d.ReplStart + e.ReplEnd})
		}
	}
	return all
}

func (c *call) diffFiles(nameA, nameB, heading string) {
	a, keysA := c.comparable(nameA)
	b, keysB := c.comparable(nameB)
	if slices.Equal(keysA, keysB) {
		return
	}
	binary := !c.has("a") && slices.ContainsFunc(slices.Concat(a, b), func(line string) bool { return strings.Contains(line, "\x00") })
	switch c.status = max(c.status, 1); {
	case c.has("q") || binary:
		c.printf("%s %s and %s differ\n", choose(c.has("q"), "Files", "Binary files"), nameA, nameB)
	case c.has("u", "U"):
		c.print(heading, "--- ", nameA, "\n+++ ", nameB, "\n")
		c.unified(a, b, changes(keysA, keysB), c.count("U", 3))
	default:
		c.print(heading)
		span := func(from, to int) string { return choose(to-from > 1, fmt.Sprint(from+1, ","), "") + fmt.Sprint(to) }
		for _, d := range changes(keysA, keysB) {
			verb := choose(d.Start == d.End, "a", choose(d.ReplStart == d.ReplEnd, "d", "c"))
			c.print(span(d.Start, d.End), verb, span(d.ReplStart, d.ReplEnd), "\n")
			c.marked("< ", a[d.Start:d.End])
			c.print(choose(verb == "c", "---\n", ""))
			c.marked("> ", b[d.ReplStart:d.ReplEnd])
		}
	}
}

func (c *call) marked(mark string, lines []string) {
	for _, line := range lines {
		c.print(mark, line, choose(strings.HasSuffix(line, "\n"), "", "\n\\ No newline at end of file\n"))
	}
}

func (c *call) unified(a, b []string, rest []lcs.Diff, context int) {
	span := func(from, to int) string {
		return fmt.Sprint(min(from+1, to)) + choose(to-from == 1, "", fmt.Sprint(",", to-from))
	}
	for len(rest) > 0 {
		n := 1
		for n < len(rest) && rest[n].Start-rest[n-1].End <= 2*context {
			n++
		}
		first, last := rest[0], rest[n-1]
		before, after := min(context, first.Start), min(context, len(a)-last.End)
		done := first.Start - before
		c.print("@@ -", span(done, last.End+after), " +", span(first.ReplStart-before, last.ReplEnd+after), " @@\n")
		for _, d := range rest[:n] {
			c.marked(" ", a[done:d.Start])
			c.marked("-", a[d.Start:d.End])
			c.marked("+", b[d.ReplStart:d.ReplEnd])
			done = d.End
		}
		c.marked(" ", a[done:done+after])
		rest = rest[n:]
	}
}

func compareBytes(c *call) {
	c.trouble = 2
	c.parse("s|silent|quiet")
	c.need(2, 2)
	var readers [2]*bufio.Reader
	for i, name := range c.args {
		in := c.mustOpen(name)
		defer in.Close()
		readers[i] = bufio.NewReader(in)
	}
	next := func(i int) int {
		b, err := readers[i].ReadByte()
		if errors.Is(err, io.EOF) {
			return -1
		}
		c.must(c.args[i], err)
		return int(b)
	}
	for offset, line := 1, 1; ; offset++ {
		a, b := next(0), next(1)
		switch c.trouble = choose(a == b, 2, 1); {
		case a == b && a >= 0:
			line += choose(a == '\n', 1, 0)
			continue
		case a == b:
			return
		case c.has("s"):
		case a < 0 || b < 0:
			c.warn("EOF on %s after byte %d", c.args[choose(a < 0, 0, 1)], offset-1)
		default:
			c.printf("%s %s differ: byte %d, line %d\n", c.args[0], c.args[1], offset, line)
		}
		panic(exit(1))
	}
}
