package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

// needsProcess reports whether an applet uses the state of the real process:
// its id, its signals, or variables that the standard library reads.
func needsProcess(name string) bool {
	return slices.Contains([]string{"sh", "bash", "fetch", "timeout", "jq"}, name)
}

var self = sync.OnceValues(func() (os.FileInfo, error) { return os.Stat("/proc/self/exe") })

// runsInProcess reports whether the program at path is this one, and not, say,
// a pack's own of the same name.
func runsInProcess(path, name string) bool {
	if table[name] == nil || needsProcess(name) {
		return false
	}
	info, err := os.Stat(path)
	own, ownErr := self()
	return err == nil && ownErr == nil && os.SameFile(info, own)
}

// lookPath finds a program in p's own PATH, or in the usual places if it has none.
func (p process) lookPath(name string) (string, error) {
	path, ok := p.lookupEnv("PATH")
	if !ok {
		path = "/bin:/usr/bin:/bailey/bin"
	}
	dir := p.dir
	if dir == "" {
		dir = "/proc/self/cwd"
	}
	return interp.LookPathDir(dir, expand.ListEnviron("PATH="+path), name)
}

// run runs a command and returns its status.
func (p process) run(args []string) int {
	if path, err := p.lookPath(args[0]); err == nil && runsInProcess(path, args[0]) {
		return p.applet(args)
	}
	cmd, status := p.start(args, nil)
	if cmd == nil {
		return status
	}
	return wait(cmd)
}

// start starts a program, or says why not and returns the status for that.
func (p process) start(args []string, attr *syscall.SysProcAttr) (*exec.Cmd, int) {
	path, err := p.lookPath(args[0])
	if err != nil {
		return nil, p.cannotRun(args[0], err)
	}
	cmd := exec.CommandContext(p.ctx, path)
	cmd.Args, cmd.Env, cmd.Dir, cmd.SysProcAttr = args, append([]string{}, p.env...), p.dir, attr
	cmd.Stdin, cmd.Stdout, cmd.Stderr = p.stdin, p.stdout, p.stderr
	if err := cmd.Start(); errors.Is(err, syscall.ENOEXEC) && args[0] != "sh" {
		return p.start(append([]string{"sh", path}, args[1:]...), attr)
	} else if err != nil {
		return nil, p.cannotRun(args[0], err)
	}
	return cmd, 0
}

// cannotRun says why a command does not start, and returns the status for that.
func (p process) cannotRun(name string, err error) int {
	why := reason(err)
	if !strings.Contains(name, "/") {
		why = "command not found; " + choose(name == "curl" || name == "wget", "use fetch, which takes curl's options", "`toolbox` lists the commands")
	}
	fmt.Fprintf(p.stderr, "sh: %s: %s\n", name, why)
	return choose(errors.Is(err, os.ErrNotExist) || !strings.Contains(name, "/"), 127, 126)
}

func wait(cmd *exec.Cmd) int {
	_ = cmd.Wait() // the state tells
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

func env(c *call) {
	c.trouble = 125
	c.parse("+i|ignore-environment u|unset: C|chdir: 0|null")
	unset := func(name string) {
		c.env = slices.DeleteFunc(slices.Clone(c.env), func(v string) bool { return strings.HasPrefix(v, name+"=") })
	}
	if c.has("i") {
		c.env = nil
	}
	for _, name := range c.values("u") {
		unset(name)
	}
	for ; len(c.args) > 0 && strings.Contains(c.args[0], "="); c.args = c.args[1:] {
		name, _, _ := strings.Cut(c.args[0], "=")
		unset(name)
		c.env = append(c.env, c.args[0])
	}
	if c.has("C") {
		c.dir = c.absolute(c.value("C", ""))
	}
	if len(c.args) > 0 {
		panic(exit(c.run(c.args)))
	}
	for _, v := range c.env {
		c.print(v, choose(c.has("0"), "\x00", "\n"))
	}
}

func printenv(c *call) {
	if len(c.args) == 0 {
		env(c)
	}
	for _, name := range c.args {
		if value, ok := c.lookupEnv(name); ok {
			c.print(value, "\n")
		} else {
			c.status = 1
		}
	}
}

func choose[T any](cond bool, yes, no T) T {
	if cond {
		return yes
	}
	return no
}
