package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

func sh(c *call) {
	c.trouble = 2
	c.parse("+c s e u x f a n o: l|login")
	var set []string
	for _, o := range c.options {
		if o.name == "o" {
			set = append(set, "-o", o.value)
		} else if strings.Contains("euxfan", o.name) {
			set = append(set, "-"+o.name)
		}
	}
	name, script := c.name, c.stdin
	switch {
	case c.has("c"):
		c.need(1, -1)
		script, c.args = strings.NewReader(c.args[0]), c.args[1:]
		if len(c.args) > 0 {
			name, c.args = c.args[0], c.args[1:]
		}
	case len(c.args) > 0 && !c.has("s"):
		c.trouble = 127
		name, script, c.args = c.args[0], strings.NewReader(c.readFile(c.args[0])), c.args[1:]
		c.trouble = 2
	}
	c.interpret(name, script, append(append(set, "--"), c.args...))
}

// builtin runs the shell's own command of the same name.
func builtin(c *call) {
	c.interpret(c.name, strings.NewReader(`\`+c.name+` "$@"`), append([]string{"--"}, c.args...))
}

func (c *call) interpret(name string, script io.Reader, params []string) {
	runner, err := interp.New(interp.Dir(c.dir), interp.Env(expand.ListEnviron(c.env...)), interp.Params(params...),
		interp.StdIO(c.stdin, c.stdout, c.stderr), interp.CallHandler(ownPrintf), interp.ExecHandlers(inProcess))
	c.must("start", err)
	file, err := syntax.NewParser().Parse(script, name)
	c.must("syntax error", err)
	err = runner.Run(c.ctx, file)
	if status, ok := errors.AsType[interp.ExitStatus](err); ok {
		panic(exit(status))
	}
	c.must(name, err)
}

// ownPrintf replaces the interpreter's printf, which has no floating point.
func ownPrintf(_ context.Context, args []string) ([]string, error) {
	if args[0] == "printf" && !slices.Contains(args[:min(2, len(args))], "-v") {
		return append([]string{"toolbox"}, args...), nil
	}
	return args, nil
}

// inProcess saves starting a program when the command is one of our applets.
func inProcess(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, args []string) error {
		hc := interp.HandlerCtx(ctx)
		p := process{ctx: ctx, dir: hc.Dir, stdin: hc.Stdin, stdout: hc.Stdout, stderr: hc.Stderr}
		if f, ok := p.stdin.(*os.File); p.stdin == nil || ok && f == nil {
			p.stdin = strings.NewReader("")
		}
		if len(args) > 1 && args[0] == "toolbox" && table[args[1]] != nil && !needsProcess(args[1]) {
			args = args[1:]
		} else if path, err := interp.LookPathDir(hc.Dir, hc.Env, args[0]); err != nil && !strings.Contains(args[0], "/") {
			hint := choose(args[0] == "curl" || args[0] == "wget", "use fetch, which takes curl's options", "`toolbox` lists the commands")
			fmt.Fprintf(hc.Stderr, "sh: %s: command not found (%s)\n", args[0], hint)
			return interp.ExitStatus(127)
		} else if !runsInProcess(path, args[0]) {
			return next(ctx, args)
		}
		p.env = exported(hc.Env)
		if status := p.applet(args); status != 0 {
			return interp.ExitStatus(status)
		}
		return nil
	}
}

func exported(env expand.Environ) (list []string) {
	values := map[string]expand.Variable{}
	for name, v := range env.Each {
		values[name] = v
	}
	for name, v := range values {
		if v.Exported && v.IsSet() && v.Kind == expand.String {
			list = append(list, name+"="+v.Str)
		}
	}
	slices.Sort(list)
	return list
}
