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
		"[": builtin, "awk": runAwk, "base64": runBase64, "basename": basename, "bash": sh, "cat": cat, "chmod": chmod,
		"cmp": compareBytes, "comm": comm, "cp": cp, "cut": cut, "date": date, "dd": dd, "df": df, "diff": diff,
		"dirname": dirname, "du": du, "echo": echo, "egrep": grep, "env": env, "false": func(c *call) { c.status = 1 },
		"fetch": fetch, "fgrep": grep, "find": find, "grep": grep, "gunzip": runGzip, "gzip": runGzip, "head": head,
		"id": id, "jq": jq, "kill": kill, "ln": ln, "ls": ls, "md5sum": checksum, "mkdir": mkdir, "mktemp": mktemp,
		"mv": mv, "nl": nl, "od": od, "paste": paste, "printenv": printenv, "printf": printf, "ps": ps, "pwd": builtin,
		"readlink": realpath, "realpath": realpath, "rev": rev, "rm": rm, "rmdir": rmdir, "sed": sed, "seq": seq, "sh": sh,
		"sha1sum": checksum, "sha256sum": checksum, "sha512sum": checksum, "sleep": sleep, "sort": sortLines, "stat": stat,
		"tac": tac, "tail": tail, "tar": runTar, "tee": tee, "test": builtin, "timeout": timeout, "touch": touch, "tr": tr,
		"true": func(*call) {}, "truncate": truncate, "uname": uname, "uniq": uniq, "unzip": unzip, "wc": wc,
		"which": which, "whoami": id, "xargs": xargs, "yes": yes, "zcat": runGzip,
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
