package main

import (
	"bufio"
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"os"
	"slices"
	"strings"
)

func checksum(c *call) {
	c.parse("c|check b|binary quiet status")
	newHash := map[string]func() hash.Hash{"md5sum": md5.New, "sha1sum": sha1.New, "sha256sum": sha256.New, "sha512sum": sha512.New}[c.name]
	sum := func(in *input) string {
		h := newHash()
		_, err := io.Copy(h, in)
		c.must(in.name, err)
		return hex.EncodeToString(h.Sum(nil))
	}
	if !c.has("c") {
		for in := range c.inputs() {
			c.print(sum(in), choose(c.has("b"), " *", "  "), in.name, "\n")
		}
		return
	}
	checked := false
	for line := range c.lines('\n') {
		want, name, _ := strings.Cut(line, " ")
		if name = strings.TrimLeft(name, " *"); name == "" {
			continue
		}
		in, err := c.open(name)
		good := c.ok(name, err) && in.lend(func(in *input) bool { return strings.EqualFold(sum(in), want) })
		if checked, c.status = true, choose(good, c.status, 1); !c.has("status") && (!good || !c.has("quiet")) {
			c.print(name, choose(good, ": OK\n", ": FAILED\n"))
		}
	}
	if !checked {
		c.warn("there is no checksum to check")
	}
}

// A wrapper breaks what is written to it into lines.
type wrapper struct {
	*call
	width, column int
}

func (w *wrapper) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		n := min(len(rest), w.width-w.column)
		w.column = (w.column + n) % w.width
		w.print(string(rest[:n]), choose(w.column == 0, "\n", ""))
		rest = rest[n:]
	}
	return len(data), nil
}

func runBase64(c *call) {
	c.parse("d|decode w|wrap:")
	c.need(0, 1)
	for in := range c.inputs() {
		if c.has("d") {
			c.copy(in.name, base64.NewDecoder(base64.StdEncoding, in))
			return
		}
		width := c.count("w", 76)
		w := &wrapper{call: c, width: choose(width == 0, math.MaxInt, width)}
		enc := base64.NewEncoder(base64.StdEncoding, w)
		_, err := io.Copy(enc, in)
		c.must(in.name, errors.Join(err, enc.Close()))
		c.print(choose(width > 0 && w.column > 0, "\n", ""))
	}
}

func dd(c *call) {
	for _, arg := range c.args {
		name, value, _ := strings.Cut(arg, "=")
		if !slices.Contains(strings.Fields("if of bs count skip seek conv status iflag"), name) {
			c.fatal("unknown operand %q", arg)
		}
		c.options = append(c.options, option{name, value})
	}
	conv := c.value("conv", "")
	if strings.NewReplacer("notrunc", "", "fsync", "", "fdatasync", "", ",", "").Replace(conv) != "" || c.value("iflag", "fullblock") != "fullblock" {
		c.fatal("conv takes notrunc and fsync, and iflag takes fullblock")
	}
	size := c.count("bs", 512)
	in, out := c.mustOpen(c.value("if", "-")), io.Writer(c)
	defer in.Close()
	c.skip(in, c.count("skip", 0)*size)
	if name, offset := c.value("of", ""), int64(c.count("seek", 0)*size); name != "" {
		f, err := os.OpenFile(c.path(name), os.O_WRONLY|os.O_CREATE|choose(strings.Contains(conv, "sync"), os.O_SYNC, 0), 0o666)
		c.must(name, err)
		defer f.Close()
		out = f
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			if out = io.NewOffsetWriter(f, offset); !strings.Contains(conv, "notrunc") {
				c.must(name, f.Truncate(offset))
			}
		}
	}
	n, err := io.CopyBuffer(struct{ io.Writer }{out}, io.LimitReader(in, int64(choose(c.has("count"), c.count("count", 0)*size, math.MaxInt))), make([]byte, 1<<20))
	if c.ok("copy", err); c.value("status", "") != "none" {
		fmt.Fprintf(c.stderr, "%d bytes copied\n", n)
	}
}

func od(c *call) {
	c.parse("A|address-radix: t|format: c b x d N|read-bytes: j|skip-bytes: v|output-duplicates w|width?")
	c.need(0, 1)
	var formats []string
	for _, o := range c.options {
		if format := map[string]string{"c": "c", "b": "o1", "x": "x2", "d": "u2", "t": o.value}[o.name]; format != "" {
			formats = append(formats, format)
		}
	}
	formats = choose(formats == nil, []string{"o2"}, formats)
	address := map[string]string{"o": "%07o", "d": "%07d", "x": "%06x", "n": "%.0s"}[c.value("A", "o")]
	where := func(offset int) string { return choose(c.value("A", "") == "n", "", fmt.Sprintf(address, offset)) }
	in, offset := c.mustOpen(c.operands("-")[0]), c.count("j", 0)
	defer in.Close()
	c.skip(in, offset)
	r := bufio.NewReader(io.LimitReader(in, int64(c.count("N", math.MaxInt))))
	for last, starred := []byte(nil), false; ; {
		row, err := io.ReadAll(io.LimitReader(r, int64(c.count("w", 16))))
		if c.must(in.name, err); len(row) == 0 {
			break
		}
		if repeated := bytes.Equal(row, last) && !c.has("v"); repeated {
			c.print(choose(starred, "", "*\n"))
			starred = true
		} else {
			c.dumpRow(where(offset), row, formats)
			starred = false
		}
		last, offset = row, offset+len(row)
	}
	c.print(where(offset), choose(where(offset) == "", "", "\n"))
}

func (c *call) dumpRow(address string, row []byte, formats []string) {
	perByte := 0.0 // the widest format sets the columns
	for _, format := range formats {
		size, width, _ := c.dumpFormat(format)
		perByte = max(perByte, float64(width+1)/float64(size))
	}
	for _, format := range formats {
		size, _, cell := c.dumpFormat(format)
		c.print(address)
		for i := 0; i < len(row); i += size {
			var word [8]byte
			copy(word[:size], row[i:])
			c.printf("%*s", int(perByte*float64(size)), cell(binary.LittleEndian.Uint64(word[:])))
		}
		c.print("\n")
		address = strings.Repeat(" ", len(address))
	}
}

// dumpFormat reads a type such as x1: the bytes of a cell, its width, and how to write it.
func (c *call) dumpFormat(format string) (size, width int, cell func(uint64) string) {
	if format == "c" {
		return 1, 3, func(n uint64) string { return choose(n == 0, `\0`, escapeByte(byte(n), "")) }
	}
	size = map[string]int{"1": 1, "2": 2, "4": 4, "8": 8, "": 4}[format[1:]]
	verb := map[byte]string{'x': "%0*x", 'o': "%0*o", 'u': "%*d"}[format[0]]
	if size == 0 || verb == "" {
		c.fatal("the type %q is not c, or x, o or u with a size", format)
	}
	width = len(fmt.Sprintf(verb, 0, uint64(math.MaxUint64)>>(64-8*size)))
	return size, width, func(n uint64) string { return fmt.Sprintf(verb, width, n) }
}
