package main

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"time"
)

// part reads the -n or -c of head and tail.
func (c *call) part() (n int, sign string, inBytes bool) {
	which := c.last("n", "c")
	text := c.value(which, "10")
	digits := strings.TrimLeft(text, "+-")
	return c.size(digits), text[:len(text)-len(digits)], which == "c"
}

// titled calls each for every input, under its name if there are several.
func (c *call) titled(each func(*input)) {
	gap := ""
	for in := range c.inputs() {
		if c.has("v") || len(c.args) > 1 && !c.has("q") {
			c.print(gap, "==> ", choose(in.name == "-", "standard input", in.name), " <==\n")
			gap = "\n"
		}
		each(in)
	}
}

func head(c *call) {
	c.parse("n|lines|#: c|bytes: q|quiet v|verbose z|zero-terminated")
	n, sign, inBytes := c.part()
	c.titled(func(in *input) {
		switch {
		case sign == "-" && inBytes:
			lastBytes(in, n, c)
		case sign == "-":
			lastLines(in, n, c)
		case inBytes:
			c.copy(in.name, io.LimitReader(in, int64(n)))
		case n > 0:
			left := n
			for line := range in.records(c.lineEnd()) {
				c.print(line)
				if left--; left == 0 {
					break
				}
			}
		}
	})
}

func tail(c *call) {
	c.parse("n|lines|#: c|bytes: q|quiet v|verbose f|F|follow z|zero-terminated")
	n, sign, inBytes := c.part()
	if c.has("f") {
		c.need(0, 1)
	}
	c.titled(func(in *input) {
		switch {
		case sign == "+" && inBytes:
			c.skip(in, n-1)
			c.copy(in.name, in)
		case sign == "+":
			skip := n - 1
			for line := range in.records(c.lineEnd()) {
				if skip--; skip < 0 {
					c.print(line)
				}
			}
		case inBytes:
			c.print(string(lastBytes(in, n, io.Discard)))
		default:
			c.print(lastLines(in, n, io.Discard)...)
		}
		for c.has("f") && in.own != nil {
			c.copy(in.name, in)
			c.pause(200 * time.Millisecond)
		}
	})
}

func (c *call) skip(in *input, n int) {
	_, err := io.Copy(io.Discard, io.LimitReader(in, int64(n)))
	c.must(in.name, err)
}

// lastLines returns the last n lines, and writes those before them to w.
func lastLines(in *input, n int, w io.Writer) (last []string) {
	for line := range in.records(in.c.lineEnd()) {
		if last = append(last, line); len(last) > n {
			in.c.wrote(io.WriteString(w, last[0]))
			last = last[1:]
		}
	}
	return last
}

// lastBytes returns the last n bytes, and writes those before them to w.
func lastBytes(in *input, n int, w io.Writer) []byte {
	var last bytes.Buffer
	for {
		read, err := last.ReadFrom(io.LimitReader(in, 1<<20))
		in.c.wrote(w.Write(last.Next(max(0, last.Len()-n))))
		if !in.c.ok(in.name, err) || read == 0 {
			return last.Bytes()
		}
	}
}

func tac(c *call) {
	c.parse("")
	for in := range c.inputs() {
		lines := slices.Collect(in.records('\n'))
		slices.Reverse(lines)
		c.print(lines...)
	}
}
