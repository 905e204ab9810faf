package main

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"os"
	"strings"
	"syscall"
)

// An input is an open operand. Before it reads, which may block, it flushes the
// applet's output, so that a pipeline streams.
type input struct {
	c    *call
	name string
	r    io.Reader
	own  io.Closer // nil for standard input
}

func (in *input) Read(b []byte) (int, error) {
	in.c.flush()
	return in.r.Read(b)
}

func (in *input) Close() error {
	if in.own == nil {
		return nil
	}
	return in.own.Close()
}

// regular returns the file and its size, if the input is one that can seek.
func (in *input) regular() (*os.File, int64) {
	if f, ok := in.r.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			return f, info.Size()
		}
	}
	return nil, 0
}

func (c *call) open(name string) (*input, error) {
	if name == "-" || name == "/dev/stdin" {
		return &input{c: c, name: name, r: c.stdin}, nil
	}
	f, err := os.Open(c.path(name))
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err == nil && info.IsDir() {
		f.Close()
		return nil, syscall.EISDIR
	}
	return &input{c, name, f, f}, nil
}

func (c *call) mustOpen(name string) *input {
	in, err := c.open(name)
	c.must(name, err)
	return in
}

func (c *call) readFile(name string) string {
	in := c.mustOpen(name)
	defer in.Close()
	data, err := io.ReadAll(in)
	c.must(name, err)
	return string(data)
}

// inputs yields each operand that opens, or else standard input.
func (c *call) inputs() iter.Seq[*input] {
	return func(yield func(*input) bool) {
		for _, name := range c.operands("-") {
			if in, err := c.open(name); c.ok(name, err) && !in.lend(yield) {
				return
			}
		}
	}
}

func (in *input) lend(yield func(*input) bool) bool {
	defer in.Close()
	return yield(in)
}

// operands returns the arguments, or the default if there are none.
func (c *call) operands(otherwise string) []string {
	if len(c.args) == 0 {
		return []string{otherwise}
	}
	return c.args
}

// records yields the input's lines, each with its end if it has one.
func (in *input) records(end byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		r := bufio.NewReaderSize(in, 32<<10)
		for {
			line, err := r.ReadString(end)
			if line != "" && !yield(line) {
				in.unread(r.Buffered())
				return
			}
			if errors.Is(err, io.EOF) || !in.c.ok(in.name, err) {
				return
			}
		}
	}
}

// unread leaves what was read ahead to the next command, as in `(head -1; sort) <file`.
func (in *input) unread(n int) {
	if f, _ := in.regular(); f != nil {
		_, err := f.Seek(-int64(n), io.SeekCurrent)
		in.c.ok(in.name, err)
	}
}

// lines yields the input's lines without their ends.
func (in *input) lines(end byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range in.records(end) {
			if !yield(strings.TrimSuffix(line, string(end))) {
				return
			}
		}
	}
}

// lines yields the lines of all operands.
func (c *call) lines(end byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		for in := range c.inputs() {
			for line := range in.lines(end) {
				if !yield(line) {
					return
				}
			}
		}
	}
}

// lineEnd is what ends a line, given the option -z.
func (c *call) lineEnd() byte {
	if c.has("z") {
		return 0
	}
	return '\n'
}

// copy prints r, which is read from the named file.
func (c *call) copy(name string, r io.Reader) {
	_, err := io.Copy(c, r)
	c.ok(name, err)
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// create opens a file to write; mode is os.O_TRUNC, os.O_APPEND or 0.
func (c *call) create(name string, mode int) (io.WriteCloser, error) {
	switch name {
	case "-", "/dev/stdout":
		return unclosed{c}, nil
	case "/dev/stderr":
		return unclosed{c.stderr}, nil
	}
	return os.OpenFile(c.path(name), os.O_WRONLY|os.O_CREATE|mode, 0o666)
}

// redirect sends the output to a file until the returned function is called.
func (c *call) redirect(name string, mode int) (restore func()) {
	w, err := c.create(name, mode)
	c.must(name, err)
	if w == (unclosed{c}) {
		return func() {}
	}
	c.flush()
	c.out.Reset(w)
	return func() {
		defer c.out.Reset(c.stdout)
		c.flush()
		c.must(name, w.Close())
	}
}
