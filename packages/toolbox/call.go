package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// A process is what an applet has in place of the real process's state, which
// it must not use: the shell runs several applets at once inside itself.
type process struct {
	ctx            context.Context
	dir            string // the real working directory if empty
	env            []string
	stdin          io.Reader
	stdout, stderr io.Writer
}

// A call is one run of an applet.
type call struct {
	process
	name    string
	args    []string // after parse, the operands
	options []option
	out     *bufio.Writer
	status  int
	trouble int            // the status that warn and fatal set
	memo    map[string]any // see remember
}

// An exit, thrown as a panic, ends the applet with that status.
type exit int

// The statuses of a process that a signal ended.
const (
	brokenPipe = exit(128 + syscall.SIGPIPE)
	terminated = exit(128 + syscall.SIGTERM)
)

// applet runs one in this process and returns its status.
func (p process) applet(args []string) int {
	c := &call{process: p, name: args[0], args: args[1:], out: bufio.NewWriterSize(p.stdout, 32<<10), trouble: 1}
	c.try(func() { table[c.name](c) })
	c.try(c.flush)
	return c.status
}

func (c *call) try(f func()) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case exit:
			c.status = int(v)
		default:
			panic(v)
		}
	}()
	f()
}

// warn reports a failure after which the applet goes on.
func (c *call) warn(format string, args ...any) {
	c.flush()
	fmt.Fprintf(c.stderr, "%s: %s\n", c.name, fmt.Sprintf(format, args...))
	c.status = c.trouble
}

func (c *call) fatal(format string, args ...any) {
	c.warn(format, args...)
	panic(exit(c.status))
}

// ok reports whether err is nil, and warns about the named file if it is not.
func (c *call) ok(name string, err error) bool {
	if err != nil {
		c.warn("%s: %s", name, reason(err))
	}
	return err == nil
}

// must is ok, but ends the applet.
func (c *call) must(name string, err error) {
	if errors.Is(err, syscall.EPIPE) {
		panic(brokenPipe)
	}
	if !c.ok(name, err) {
		panic(exit(c.status))
	}
}

// reason words an error as the C library does.
func reason(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return strings.ToUpper(errno.Error()[:1]) + errno.Error()[1:]
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	return err.Error()
}

// alive ends an applet that the shell has killed.
func (c *call) alive() {
	if c.ctx.Err() != nil {
		panic(terminated)
	}
}

func (c *call) wrote(_ int, err error) {
	c.alive()
	if err != nil {
		c.out.Reset(io.Discard)
		c.must("write error", err)
	}
}

func (c *call) print(texts ...string) {
	for _, text := range texts {
		c.wrote(c.out.WriteString(text))
	}
}

func (c *call) printf(format string, args ...any) { c.wrote(fmt.Fprintf(c.out, format, args...)) }
func (c *call) flush()                            { c.wrote(0, c.out.Flush()) }

// Write prints b. It ends the applet rather than return an error.
func (c *call) Write(b []byte) (int, error) {
	c.wrote(c.out.Write(b))
	return len(b), nil
}

func (p process) lookupEnv(name string) (string, bool) {
	for i := len(p.env) - 1; i >= 0; i-- {
		if value, ok := strings.CutPrefix(p.env[i], name+"="); ok {
			return value, true
		}
	}
	return "", false
}

func (p process) getenv(name string) string {
	value, _ := p.lookupEnv(name)
	return value
}

// path is what to give the kernel for a name that the user typed. It is not
// cleaned, since ".." after a symbolic link is for the kernel to follow.
func (p process) path(name string) string {
	if p.dir == "" || name == "" || name[0] == '/' {
		return name
	}
	return p.dir + "/" + name
}

// cwd is the working directory.
func (c *call) cwd() string {
	if c.dir != "" {
		return c.dir
	}
	dir, err := os.Getwd()
	c.must(".", err)
	return dir
}
