package main

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

func cut(c *call) {
	c.parse("f|fields: d|delimiter: c|characters: b|bytes: s|only-delimited complement output-delimiter: z|zero-terminated")
	unit := c.last("f", "c", "b")
	if unit == "" {
		c.fatal("say what to keep with -f, -c or -b")
	}
	wanted := c.positions(c.value(unit, ""))
	separator := choose(unit == "f", c.value("d", "\t"), "")
	joint, end := choose(unit == "f", c.value("output-delimiter", separator), ""), string(c.lineEnd())
	for line := range c.lines(c.lineEnd()) {
		if !strings.Contains(line, separator) {
			c.print(choose(c.has("s"), "", line+end))
			continue
		}
		parts := strings.SplitSeq(line, separator)
		if unit == "b" {
			parts = func(yield func(string) bool) {
				for i := 0; i < len(line) && yield(line[i:i+1]); {
					i++
				}
			}
		}
		position, gap := 0, ""
		for part := range parts {
			if position++; wanted(position) {
				c.print(gap, part)
				gap = joint
			}
		}
		c.print(end)
	}
}

// positions reads a list such as 1,3-5,7-.
func (c *call) positions(list string) func(int) bool {
	var ranges [][2]int
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		r := [2]int{c.size(cmp.Or(from, "1")), c.size(choose(isRange, cmp.Or(to, "1T"), from))}
		if r[0] == 0 || r[0] > r[1] {
			c.fatal("invalid range %q: positions count from 1", item)
		}
		ranges = append(ranges, r)
	}
	complement := c.has("complement")
	return func(n int) bool {
		return slices.ContainsFunc(ranges, func(r [2]int) bool { return r[0] <= n && n <= r[1] }) != complement
	}
}

// pullLines opens each operand for reading line by line; all "-" share one reader.
func (c *call) pullLines() (readers []func() (string, bool), stop func()) {
	var stops []func()
	for i, name := range c.operands("-") {
		if first := slices.Index(c.args, "-"); name == "-" && 0 <= first && first < i {
			readers = append(readers, readers[first])
			continue
		}
		in := c.mustOpen(name)
		next, stop := iter.Pull(in.lines('\n'))
		readers, stops = append(readers, next), append(stops, stop, func() { in.Close() })
	}
	return readers, func() {
		for _, stop := range stops {
			stop()
		}
	}
}

func paste(c *call) {
	c.parse("d|delimiters: s|serial")
	delimiters := strings.Split(cmp.Or(unescape(c.value("d", "\t"), false), "\x00"), "")
	before := func(column int) string {
		return choose(column == 0, "", strings.Trim(delimiters[max(0, column-1)%len(delimiters)], "\x00"))
	}
	if c.has("s") {
		for in := range c.inputs() {
			column := 0
			for line := range in.lines('\n') {
				c.print(before(column), line)
				column++
			}
			c.print("\n")
		}
		return
	}
	readers, stop := c.pullLines()
	defer stop()
	for {
		row, more := "", false
		for column, next := range readers {
			line, ok := next()
			row, more = row+before(column)+line, more || ok
		}
		if !more {
			return
		}
		c.print(row, "\n")
	}
}

func comm(c *call) {
	c.parse("1 2 3")
	c.need(2, 2)
	readers, stop := c.pullLines()
	defer stop()
	show := func(column int, line string) {
		if !c.has("123"[column : column+1]) {
			c.print(choose(column > 0 && !c.has("1"), "\t", ""), choose(column > 1 && !c.has("2"), "\t", ""), line, "\n")
		}
	}
	var lines [2]string
	var more [2]bool
	advance := func(i int) {
		previous := lines[i]
		if lines[i], more[i] = readers[i](); more[i] && lines[i] < previous && c.status == 0 && lines[1-i] != previous {
			c.warn("file %d is not in sorted order", i+1)
		}
	}
	advance(0)
	for advance(1); more[0] || more[1]; {
		switch {
		case !more[1] || more[0] && lines[0] < lines[1]:
			show(0, lines[0])
			advance(0)
		case !more[0] || lines[1] < lines[0]:
			show(1, lines[1])
			advance(1)
		default:
			show(2, lines[0])
			lines[0], more[0] = readers[0]()
			lines[1], more[1] = readers[1]()
		}
	}
}

func nl(c *call) {
	c.parse("b|body-numbering: w|number-width: s|number-separator: v|starting-line-number: i|line-increment: n|number-format:")
	format := map[string]string{"rn": "%*d%s%s\n", "ln": "%-*d%s%s\n", "rz": "%0*d%s%s\n"}[c.value("n", "rn")]
	style, width, separator, number := c.value("b", "t"), c.count("w", 6), c.value("s", "\t"), c.count("v", 1)
	if format == "" || style != "a" && style != "t" {
		c.fatal("-n takes rn, ln or rz, and -b takes a or t")
	}
	for line := range c.lines('\n') {
		if line == "" && style == "t" {
			c.printf("%*s\n", width+len(separator), "")
			continue
		}
		c.printf(format, width, number, separator, line)
		number += c.count("i", 1)
	}
}

func rev(c *call) {
	c.parse("")
	for in := range c.inputs() {
		for record := range in.records('\n') {
			line, ended := strings.CutSuffix(record, "\n")
			for line != "" {
				_, n := utf8.DecodeLastRuneInString(line)
				c.print(line[len(line)-n:])
				line = line[:len(line)-n]
			}
			c.print(choose(ended, "\n", ""))
		}
	}
}
