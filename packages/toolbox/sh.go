package main

import (
	"context"
	"errors"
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
		} else if strings.ContainsAny(o.name, "euxfan") {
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
		interp.StdIO(c.stdin, c.stdout, c.stderr), interp.CallHandler(ownOutput), interp.ExecHandlers(inProcess), interp.OpenHandler(openStream))
	c.must("start", err)
	file, err := syntax.NewParser().Parse(script, name)
	c.must("syntax error", err)
	err = runner.Run(c.ctx, file)
	if status, ok := errors.AsType[interp.ExitStatus](err); ok {
		panic(exit(status))
	}
	c.must(name, err)
}

// openStream opens a redirection's file. /dev/stdout and /dev/stderr are the
// command's own, which are not the real process's in a pipeline or a subshell.
func openStream(ctx context.Context, path string, flag int, mode os.FileMode) (io.ReadWriteCloser, error) {
	hc := interp.HandlerCtx(ctx)
	if w := map[string]io.Writer{"/dev/stdout": hc.Stdout, "/dev/stderr": hc.Stderr}[path]; w != nil {
		return struct {
			io.Reader
			io.WriteCloser
		}{strings.NewReader(""), unclosed{w}}, nil
	}
	return interp.DefaultOpenHandler()(ctx, path, flag, mode)
}

// ownOutput replaces the interpreter's echo and printf, which go on after their
// reader has left, and have neither floating point nor -v.
func ownOutput(ctx context.Context, args []string) ([]string, error) {
	switch {
	case args[0] == "printf" && len(args) > 3 && args[1] == "-v":
		var text strings.Builder
		process{ctx: ctx, stdout: &text, stderr: interp.HandlerCtx(ctx).Stderr}.applet(append([]string{"printf"}, args[3:]...))
		quoted, err := syntax.Quote(text.String(), syntax.LangBash)
		return []string{"eval", args[2] + "=" + quoted}, err
	case args[0] == "printf" || args[0] == "echo":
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
		if args[0] == "toolbox" && len(args) > 1 && (args[1] == "echo" || args[1] == "printf") {
			status := p.applet(args[1:])
			return choose(status == int(brokenPipe), interp.Exit(status), statusError(status))
		}
		switch path, err := interp.LookPathDir(hc.Dir, hc.Env, args[0]); {
		case err != nil:
			return statusError(p.cannotRun(args[0], err))
		case !runsInProcess(path, args[0]):
			return next(ctx, args)
		}
		p.env = exported(hc.Env)
		return statusError(p.applet(args))
	}
}

func statusError(status int) error { return choose[error](status == 0, nil, interp.ExitStatus(status)) }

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
