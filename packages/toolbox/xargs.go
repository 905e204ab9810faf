package main

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"
)

// maxBatch is how many bytes of arguments one command gets.
const maxBatch = 128 << 10

// A batch gathers arguments and runs a command on as many at a time as fit.
type batch struct {
	command, items []string
	most, size     int
	run            func(args []string)
}

func (b *batch) add(item string) {
	if b.size+len(item) > maxBatch {
		b.finish()
	}
	if b.items, b.size = append(b.items, item), b.size+len(item)+1; len(b.items) >= b.most {
		b.finish()
	}
}

func (b *batch) finish() {
	if len(b.items) > 0 {
		b.run(slices.Concat(b.command, b.items))
	}
	b.items, b.size = nil, 0
}

func replaceIn(command []string, mark, item string) (args []string) {
	for _, arg := range command {
		args = append(args, strings.ReplaceAll(arg, mark, item))
	}
	return args
}

// xargs accepts -P, but runs one command at a time.
func xargs(c *call) {
	c.parse("+0|null d|delimiter: n|max-args: L|max-lines: I: r|no-run-if-empty t|verbose P|max-procs: a|arg-file:")
	in := c.mustOpen(c.value("a", "-"))
	defer in.Close()
	child, ran := c.process, false
	child.stdin = strings.NewReader("")
	b := &batch{command: c.operands("echo"), most: c.count("n", math.MaxInt), run: func(args []string) {
		if ran = true; c.has("t") {
			c.wrote(c.stderr.Write([]byte(strings.Join(args, " ") + "\n")))
		}
		switch status := child.run(args); {
		case status >= 126:
			panic(exit(cmp.Or(map[int]int{126: 126, 127: 127, 255: 124}[status], 125)))
		case status != 0:
			c.status = 123
		}
	}}
	lines := 0
	for items := range c.xargsLines(in) {
		for _, item := range items {
			if c.has("I") {
				b.run(replaceIn(b.command, c.value("I", ""), item))
			} else {
				b.add(item)
			}
		}
		if lines++; c.has("L") && lines%max(1, c.count("L", 1)) == 0 {
			b.finish()
		}
	}
	if b.finish(); !ran && !c.has("r", "I") {
		b.run(b.command)
	}
}

// xargsLines yields the items of each line.
func (c *call) xargsLines(in *input) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		end := (unescape(c.value("d", choose(c.has("0"), "", "\n")), false) + "\x00")[0]
		for line := range in.lines(end) {
			items := []string{line}
			if !c.has("0", "d") {
				items = c.words(strings.TrimLeft(line, " \t"), choose(c.has("I"), "", " \t"))
			}
			if len(items) > 0 && !yield(items) {
				return
			}
		}
	}
}

// words splits a line at blanks that are not quoted or escaped.
func (c *call) words(line, blanks string) (words []string) {
	var word []byte
	var quote byte
	for i := 0; i < len(line); i++ {
		switch b := line[i]; {
		case quote != 0 && b == quote:
			quote = 0
		case quote == 0 && (b == '\'' || b == '"'):
			quote, word = b, append([]byte{}, word...)
		case quote == 0 && b == '\\' && i+1 < len(line):
			i++
			word = append(word, line[i])
		case quote != 0 || strings.IndexByte(blanks, b) < 0:
			word = append(word, b)
		case word != nil:
			words, word = append(words, string(word)), nil
		}
	}
	if quote != 0 {
		c.fatal("unmatched quote; use -0 or -d '\\n' for names that hold quotes")
	}
	if word != nil {
		words = append(words, string(word))
	}
	return words
}
