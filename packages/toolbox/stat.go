package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"
)

const fullTime = "%F %T.%N %z"

// fill replaces each directive, such as %s or %-10s, by what lookup returns for
// the text that starts at its letter. lookup also says how much of that it used.
func fill(layout string, lookup func(rest string) (any, int)) (text string) {
	for {
		before, after, _ := strings.Cut(layout, "%")
		rest := strings.TrimLeft(after, "-.0123456789")
		if text += before; rest == "" {
			return text
		}
		v, used := any("%"), 1
		if rest[0] != '%' {
			v, used = lookup(rest)
		}
		text += fmt.Sprintf("%"+after[:len(after)-len(rest)]+"s", fmt.Sprint(v))
		layout = rest[used:]
	}
}

// fact returns what stat prints for a directive's letter.
func (c *call) fact(f file, letter byte) any {
	st := f.stat()
	switch letter {
	case 'U':
		return c.owner("passwd", st.Uid)
	case 'G':
		return c.owner("group", st.Gid)
	case 'N':
		return "'" + f.name + "'" + choose(f.isLink(), " -> '"+c.linkTarget(f)+"'", "")
	case 'y':
		return strftime(f.ModTime().In(c.zone()), fullTime)
	case 'F':
		return map[byte]string{
			'-': choose(f.Size() == 0, "regular empty file", "regular file"), 'd': "directory", 'l': "symbolic link",
			'p': "fifo", 's': "socket", 'c': "character special file", 'b': "block special file",
		}[modeText(st.Mode)[0]]
	}
	v, ok := map[byte]any{
		'n': f.name, 's': st.Size, 'a': strconv.FormatUint(uint64(st.Mode&0o7777), 8), 'A': modeText(st.Mode), 'u': st.Uid, 'g': st.Gid,
		'h': st.Nlink, 'i': st.Ino, 'd': st.Dev, 'b': st.Blocks, 'B': 512, 'X': st.Atim.Sec, 'Y': st.Mtim.Sec, 'Z': st.Ctim.Sec,
	}[letter]
	return choose[any](ok, v, "?")
}

func stat(c *call) {
	c.parse("c|format: printf: L|dereference")
	c.need(1, -1)
	layout := c.value("c", "  File: %N\n  Size: %-10s\tBlocks: %-10b %F\nAccess: (%04a/%A)  Uid: (%u/%U)  Gid: (%g/%G)\nModify: %y") + "\n"
	layout = cmp.Or(unescape(c.value("printf", ""), false), layout)
	for _, name := range c.args {
		if f, err := c.lookAt(name, c.has("L")); c.ok(name, err) {
			c.print(fill(layout, func(rest string) (any, int) { return c.fact(f, rest[0]), 1 }))
		}
	}
}

func du(c *call) {
	c.parse("s|summarize h|human-readable a|all c|total d|max-depth: k m b|bytes apparent-size")
	deepest, unit := c.count("d", choose(c.has("s"), 0, followAll)), choose[int64](c.has("b"), 1, choose[int64](c.has("m"), 1<<20, 1<<10))
	seen := map[[2]uint64]bool{}
	sums := []int64{0} // of each folder that is being walked, after the total
	for _, root := range c.operands(".") {
		c.walk(root, walker{before: func(f file) bool {
			id := [2]uint64{f.stat().Dev, f.stat().Ino}
			sums = append(sums, choose(seen[id], 0, choose(c.has("b", "apparent-size"), f.Size(), f.stat().Blocks*512)))
			if f.stat().Nlink > 1 && !f.IsDir() {
				seen[id] = true
			}
			return true
		}, after: func(f file) {
			sums[f.depth] += sums[f.depth+1]
			if f.depth <= deepest && (f.IsDir() || f.depth == 0 || c.has("a")) {
				c.print(c.amount(sums[f.depth+1], unit), "\t", f.name, "\n")
			}
			sums = sums[:f.depth+1]
		}})
	}
	if c.has("c") {
		c.print(c.amount(sums[0], unit), "\ttotal\n")
	}
}

// df without operands shows only the working directory's file system, since
// looking at every mount would label the job.
func df(c *call) {
	c.parse("h|human-readable k m P|portability")
	unit := choose[int64](c.has("m"), 1<<20, 1<<10)
	w := tabwriter.NewWriter(c, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Filesystem\t%s\tUsed\tAvail\tUse%%\tPath\n", choose(c.has("h"), "Size", choose(c.has("m"), "1M-blocks", "1K-blocks")))
	for _, name := range c.operands(".") {
		var st syscall.Statfs_t
		if c.ok(name, syscall.Statfs(c.path(name), &st)) {
			size := func(blocks uint64) string { return c.amount(int64(blocks)*st.Bsize, unit) }
			used, usable := st.Blocks-st.Bfree, max(1, st.Blocks-st.Bfree+st.Bavail)
			fmt.Fprintf(w, "-\t%s\t%s\t%s\t%d%%\t%s\n", size(st.Blocks), size(used), size(st.Bavail), (used*100+usable-1)/usable, name)
		}
	}
	c.wrote(0, w.Flush())
}

// owner returns the name that /etc/passwd or /etc/group gives an id, or else the number.
func (c *call) owner(database string, id uint32) string {
	number := strconv.FormatUint(uint64(id), 10)
	if c.name == "ls" && (c.has("n") || !c.has("l")) {
		return number
	}
	return remember(c, database+number, func() string {
		data, _ := os.ReadFile("/etc/" + database) // a job may have none
		for line := range strings.Lines(string(data)) {
			if fields := strings.Split(line, ":"); len(fields) > 2 && fields[2] == number {
				return fields[0]
			}
		}
		return number
	})
}

// remember computes something once a call.
func remember[T any](c *call, key string, compute func() T) T {
	v, ok := c.memo[key].(T)
	if !ok {
		if v = compute(); c.memo == nil {
			c.memo = map[string]any{}
		}
		c.memo[key] = v
	}
	return v
}
