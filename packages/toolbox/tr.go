package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
)

// tr works on bytes, as GNU's does.
func tr(c *call) {
	c.parse("+c|C|complement d|delete s|squeeze-repeats")
	c.need(choose(c.has("d") == c.has("s"), 2, 1), 2)
	from := c.byteSet(c.args[0])
	if listed := from; c.has("c") {
		from = bytesWhere(func(b byte) bool { return bytes.IndexByte(listed, b) < 0 })
	}
	to := from
	if len(c.args) == 2 {
		to = c.byteSet(c.args[1])
	}
	mapped := bytesWhere(func(byte) bool { return true })
	var dropped, squeezed [256]bool
	for i, b := range from {
		if dropped[b] = c.has("d"); !dropped[b] && len(to) == 0 {
			c.fatal("the second set is empty; use -d to delete")
		} else if !dropped[b] {
			mapped[b] = to[min(i, len(to)-1)]
		}
	}
	for _, b := range to {
		squeezed[b] = c.has("s")
	}
	for r, last := bufio.NewReaderSize(c.mustOpen("-"), 32<<10), -1; ; {
		b, err := r.ReadByte()
		if errors.Is(err, io.EOF) || !c.ok("-", err) {
			return
		}
		if out := mapped[b]; !dropped[b] && (!squeezed[out] || int(out) != last) {
			_ = c.out.WriteByte(out) // the flush before the next read reports it
			last = int(out)
		}
	}
}

func bytesWhere(keep func(byte) bool) (set []byte) {
	for b := range 256 {
		if keep(byte(b)) {
			set = append(set, byte(b))
		}
	}
	return set
}

func (c *call) byteSet(text string) (set []byte) {
	next := func() byte {
		b, n := text[0], 1
		if b == '\\' && len(text) > 1 {
			decoded, length := escape(text[1:], false)
			b, n = choose(length == 0, text[1], decoded[0]), 1+max(1, length)
		}
		text = text[n:]
		return b
	}
	for text != "" {
		if name, rest, ok := strings.Cut(text, ":]"); ok && strings.HasPrefix(name, "[:") {
			class, err := regexp.Compile("[" + name + ":]]")
			c.must(name, err)
			set, text = append(set, bytesWhere(func(b byte) bool { return class.Match([]byte{b}) })...), rest
			continue
		}
		low := next()
		high := low
		if len(text) > 1 && text[0] == '-' {
			text = text[1:]
			high = next()
		}
		if high < low {
			c.fatal("the range %c-%c is backwards", low, high)
		}
		set = append(set, bytesWhere(func(b byte) bool { return low <= b && b <= high })...)
	}
	return set
}
