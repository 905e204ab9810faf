package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func id(c *call) {
	c.parse("u|user g|group G|groups n|name")
	c.need(0, 0)
	uid, gid := uint32(os.Getuid()), uint32(os.Getgid())
	user, group := c.owner("passwd", uid), c.owner("group", gid)
	switch {
	case c.name == "whoami":
		c.print(user, "\n")
	case c.has("n"):
		c.print(choose(c.has("u"), user, group), "\n")
	case c.has("u", "g", "G"):
		c.printf("%d\n", choose(c.has("u"), uid, gid))
	default:
		c.printf("uid=%d(%s) gid=%d(%s) groups=%[3]d(%[4]s)\n", uid, user, gid, group)
	}
}

func uname(c *call) {
	c.parse("a|all s|kernel-name n|nodename r|kernel-release v|kernel-version m|machine")
	var u unix.Utsname
	c.must("uname", unix.Uname(&u))
	var parts []string
	for i, field := range [][65]byte{u.Sysname, u.Nodename, u.Release, u.Version, u.Machine} {
		if c.has("a", "snrvm"[i:i+1]) || i == 0 && len(c.options) == 0 {
			parts = append(parts, unix.ByteSliceToString(field[:]))
		}
	}
	c.print(strings.Join(parts, " "), "\n")
}

func which(c *call) {
	c.parse("")
	for _, name := range c.args {
		if path, err := c.lookPath(name); err == nil {
			c.print(path, "\n")
		} else {
			c.status = 1
		}
	}
}

func (c *call) signal(name string) syscall.Signal {
	if n, err := strconv.Atoi(name); err == nil {
		return syscall.Signal(n)
	}
	signal := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(name), "SIG"))
	if signal == 0 {
		c.fatal("there is no signal %s", name)
	}
	return signal
}

func kill(c *call) {
	c.need(1, -1)
	signal := syscall.SIGTERM
	if c.args[0] == "-s" && len(c.args) > 1 {
		signal, c.args = c.signal(c.args[1]), c.args[2:]
	} else if name, ok := strings.CutPrefix(c.args[0], "-"); ok && name != "-" {
		signal, c.args = c.signal(name), c.args[1:]
	}
	for _, arg := range c.args {
		if pid, err := strconv.Atoi(arg); arg != "--" && c.ok(arg, err) {
			c.ok(arg, syscall.Kill(pid, signal))
		}
	}
}

func timeout(c *call) {
	c.trouble = 125
	c.parse("+s|signal: k|kill-after: preserve-status foreground")
	c.need(2, -1)
	limit, grace, signal := c.duration(c.args[0]), c.duration(c.value("k", "0")), c.signal(c.value("s", "TERM"))
	cmd, status := c.start(c.args[1:], &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL})
	if cmd == nil {
		panic(exit(status))
	}
	done := make(chan int)
	go func() { done <- wait(cmd) }()
	for late := false; ; late, limit, grace, signal = true, grace, 0, syscall.SIGKILL {
		select {
		case status := <-done:
			panic(exit(choose(late && !c.has("preserve-status") && status != 128+int(syscall.SIGKILL), 124, status)))
		case <-choose(limit > 0, time.After(limit), nil):
			_ = syscall.Kill(-cmd.Process.Pid, signal) // it may just have ended
		}
	}
}

// ps lists every process of the job, whatever its options.
func ps(c *call) {
	entries, err := os.ReadDir("/proc")
	c.must("/proc", err)
	var rows []string
	for _, entry := range entries {
		if !isDigit(entry.Name()[0]) {
			continue
		}
		status, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // it may just have ended
		command, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		if f := strings.Fields(string(status[strings.LastIndexByte(string(status), ')')+1:])); len(f) > 21 {
			rows = append(rows, fmt.Sprintf("%7s %7s %s %7d %s\n", entry.Name(), f[1], f[0], c.size(f[21])*os.Getpagesize()/1024,
				strings.TrimSpace(strings.ReplaceAll(string(command), "\x00", " "))))
		}
	}
	slices.Sort(rows)
	c.print("    PID    PPID S     RSS COMMAND\n")
	c.print(rows...)
}
