// Command toolbox is a job's shell, core utilities and fetch in one program.
// The name by which it is called, or its first argument, chooses the applet.
//
// Looking at /files, /memory or /workspace labels a job, so an applet touches
// only the paths that it was given.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"bailey/packages/toolbox/applets"
)

// table holds the applets. init fills it, because some of them run others.
var table map[string]func(*call)

func init() {
	table = map[string]func(*call){
		"sh": sh, "fetch": fetch, "cat": cat,
		"[": builtin, "test": builtin, "echo": builtin, "pwd": builtin,
		"true": func(*call) {}, "false": func(c *call) { c.status = 1 },
		"head": head, "tail": tail, "wc": wc, "tee": tee, "sleep": sleep, "env": env, "printenv": printenv,
	}
}

func main() {
	args := append([]string{filepath.Base(os.Args[0])}, os.Args[1:]...)
	if table[args[0]] == nil {
		args = args[1:]
	}
	if len(args) == 0 || table[args[0]] == nil {
		fmt.Fprintln(os.Stderr, "usage: toolbox APPLET [ARG]...\napplets:", strings.Join(applets.Names, " "))
		os.Exit(127)
	}
	p := process{ctx: context.Background(), env: os.Environ(), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(p.applet(args))
}
