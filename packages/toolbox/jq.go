package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

func jq(c *call) {
	c.trouble = 2
	named := c.jqVariables()
	c.parse("r|raw-output j|join-output c|compact-output n|null-input s|slurp R|raw-input e|exit-status f|from-file: " +
		"tab indent: args S|sort-keys M|monochrome-output unbuffered")
	source := "."
	if c.has("f") {
		source = c.readFile(c.value("f", ""))
	} else if len(c.args) > 0 {
		source, c.args = c.args[0], c.args[1:]
	}
	positional := []any{}
	for ; c.has("args") && len(c.args) > 0; c.args = c.args[1:] {
		positional = append(positional, c.args[0])
	}
	names, values := []string{"$ARGS"}, []any{map[string]any{"named": named, "positional": positional}}
	for name, v := range named {
		names, values = append(names, "$"+name), append(values, v)
	}
	next, stop := iter.Pull(c.jqInputs())
	defer stop()
	c.trouble = 3
	query, err := gojq.Parse(source)
	c.must("syntax error", err)
	code, err := gojq.Compile(query, gojq.WithVariables(names), gojq.WithInputIter(pulled(next)),
		gojq.WithEnvironLoader(func() []string { return c.env }))
	c.must("compile error", err)
	c.trouble = 2
	if c.has("n") {
		next = gojq.NewIter[any](nil).Next
	}
	verdict := 4
	for v, ok := next(); ok; v, ok = next() {
		c.jqPrint(code.RunWithContext(c.ctx, v, values...), &verdict)
	}
	if c.status == 0 && c.has("e") {
		c.status = verdict
	}
}

type pulled func() (any, bool)

func (p pulled) Next() (any, bool) { return p() }

// jqVariables takes out the options that have two values.
func (c *call) jqVariables() map[string]any {
	named := map[string]any{}
	for {
		i := slices.IndexFunc(c.args, func(arg string) bool {
			return slices.Contains([]string{"--arg", "--argjson", "--slurpfile", "--rawfile"}, arg)
		})
		if i < 0 {
			return named
		} else if i+2 >= len(c.args) {
			c.fatal("%s takes a name and a value", c.args[i])
		}
		switch name, text := c.args[i+1], c.args[i+2]; c.args[i] {
		case "--arg":
			named[name] = text
		case "--rawfile":
			named[name] = c.readFile(text)
		case "--slurpfile":
			named[name] = slices.AppendSeq([]any{}, c.jsonValues(text, strings.NewReader(c.readFile(text))))
		default:
			values := slices.Collect(c.jsonValues("--argjson", strings.NewReader(text)))
			if len(values) != 1 {
				c.fatal("--argjson %s needs one JSON value", name)
			}
			named[name] = values[0]
		}
		c.args = slices.Delete(c.args, i, i+3)
	}
}

func (c *call) jsonValues(name string, r io.Reader) iter.Seq[any] {
	return func(yield func(any) bool) {
		dec := json.NewDecoder(r)
		dec.UseNumber()
		for {
			var v any
			err := dec.Decode(&v)
			if errors.Is(err, io.EOF) {
				return
			}
			if c.must(choose(name == "-", "standard input", name)+" is not JSON", err); !yield(v) {
				return
			}
		}
	}
}

func (c *call) jqInputs() iter.Seq[any] {
	each := func(yield func(any) bool) {
		for in := range c.inputs() {
			values := c.jsonValues(in.name, in)
			if c.has("R") {
				values = func(yield func(any) bool) { in.lines('\n')(func(line string) bool { return yield(line) }) }
			}
			for v := range values {
				if !yield(v) {
					return
				}
			}
		}
	}
	return func(yield func(any) bool) {
		switch {
		case !c.has("s"):
			each(yield)
		case c.has("R"):
			var whole string
			for _, name := range c.operands("-") {
				whole += c.readFile(name)
			}
			yield(whole)
		default:
			yield(slices.AppendSeq([]any{}, each))
		}
	}
}

// jqPrint prints the results, and keeps the status that -e asks for in verdict.
func (c *call) jqPrint(results gojq.Iter, verdict *int) {
	for v, ok := results.Next(); ok; v, ok = results.Next() {
		if err, failed := v.(error); failed {
			if halt, ok := errors.AsType[*gojq.HaltError](err); ok {
				if halt.Value() != nil {
					c.warn("%v", halt.Value())
				}
				panic(exit(halt.ExitCode()))
			}
			c.warn("error: %v", err)
			c.status = 5
			return
		}
		*verdict = choose(v == nil || v == false, 1, 0)
		text, isText := v.(string)
		if !isText || !c.has("r", "j") {
			text = c.jsonText(v)
		}
		c.print(text, choose(c.has("j"), "", "\n"))
	}
}

func (c *call) jsonText(v any) string {
	data, err := gojq.Marshal(v)
	c.must("result", err)
	indent := choose(c.has("tab"), "\t", strings.Repeat(" ", min(7, c.count("indent", 2))))
	if c.has("c") || indent == "" {
		return string(data)
	}
	var b bytes.Buffer
	c.must("result", json.Indent(&b, data, "", indent))
	return b.String()
}
