package main

import (
	"io"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

type editor struct {
	*call
	program       []*sedCommand
	files         map[string]io.WriteCloser
	pattern, hold string
	lastRegexp    *regexp.Regexp
	appended      []string
	replaced      bool
	quit          bool

	pull     func() (string, bool)
	ahead    *string // the next record, if $ had to look at it
	file     string
	line     int
	unended  bool // the line that was read last has no end
	owesEnd  bool // and so has the one printed last
	end      string
	printAll bool
}

func sed(c *call) {
	c.parse("n|quiet|silent e|expression: f|file: E|r|regexp-extended i|in-place? s|separate z|null-data u|unbuffered")
	scripts := c.values("e")
	for _, name := range c.values("f") {
		scripts = append(scripts, c.readFile(name))
	}
	if len(scripts) == 0 {
		c.need(1, -1)
		scripts, c.args = c.args[:1], c.args[1:]
	}
	e := &editor{call: c, files: map[string]io.WriteCloser{}, end: string(c.lineEnd()), printAll: !c.has("n")}
	e.program = c.parseSed(strings.Join(scripts, "\n") + "\n")
	for _, cmd := range e.program {
		if cmd.file != "" && e.files[cmd.file] == nil {
			w, err := c.create(cmd.file, os.O_TRUNC)
			c.must(cmd.file, err)
			defer w.Close()
			e.files[cmd.file] = w
		}
	}
	c.trouble = 2
	if !c.has("i", "s") {
		e.edit(c.inputs())
		return
	}
	c.need(1, -1)
	for in := range c.inputs() {
		edit := func() { e.edit(func(yield func(*input) bool) { yield(in) }) }
		if c.has("i") {
			e.replaceFile(in.name, edit)
		} else {
			edit()
		}
		if e.quit {
			return
		}
	}
}

// replaceFile gives a file the output of edit, once that is complete.
func (e *editor) replaceFile(name string, edit func()) {
	info, err := os.Stat(e.path(name))
	e.must(name, err)
	temp, err := os.CreateTemp(filepath.Dir(e.path(name)), "sed")
	e.must(name, err)
	defer os.Remove(temp.Name())
	defer temp.Close()
	e.out.Reset(temp)
	defer e.out.Reset(e.stdout)
	e.owesEnd = false
	before := e.status
	if edit(); e.status != before && !e.quit {
		return // it was not read to its end
	}
	e.flush()
	e.must(name, temp.Chmod(info.Mode()))
	if suffix := e.value("i", ""); suffix != "" {
		e.must(name, os.Rename(e.path(name), e.path(name+suffix)))
	}
	e.must(name, os.Rename(temp.Name(), e.path(name)))
}

func (e *editor) edit(inputs iter.Seq[*input]) {
	pull, stop := iter.Pull(func(yield func(string) bool) {
		for in := range inputs {
			e.file = in.name
			for record := range in.records(e.end[0]) {
				if !yield(record) {
					return
				}
			}
		}
	})
	defer stop()
	e.pull, e.line = pull, 0
	for _, cmd := range e.program {
		cmd.active = cmd.from == sedAddress{kind: 'n'} // 0,/pattern/
	}
	for !e.quit && !e.atEnd() {
		e.pattern, e.replaced = e.read(), false
		if e.cycle() && e.printAll {
			e.emit(e.pattern, e.unended)
		}
		e.emitAppended()
	}
}

func (e *editor) atEnd() bool {
	if e.ahead == nil {
		if record, ok := e.pull(); ok {
			e.ahead = &record
		}
	}
	return e.ahead == nil
}

// read returns the next line, after atEnd has said that there is one.
func (e *editor) read() string {
	line, ended := strings.CutSuffix(*e.ahead, e.end)
	e.ahead, e.unended = nil, !ended
	e.line++
	return line
}

func (e *editor) emit(text string, unended bool) {
	e.print(choose(e.owesEnd, e.end, ""), text, choose(unended, "", e.end))
	e.owesEnd = unended
}

func (e *editor) emitAppended() {
	for _, text := range e.appended {
		line, ended := strings.CutSuffix(text, "\n")
		e.emit(line, !ended)
	}
	e.appended = nil
}

func (e *editor) use(re *regexp.Regexp) *regexp.Regexp {
	if re != nil {
		e.lastRegexp = re
	} else if e.lastRegexp == nil {
		e.fatal("no previous regular expression")
	}
	return e.lastRegexp
}

func (e *editor) at(a sedAddress) bool {
	switch {
	case a.kind == '$':
		return e.atEnd()
	case a.kind == '/':
		return e.use(a.re).MatchString(e.pattern)
	case a.step > 0:
		return e.line >= a.first && (e.line-a.first)%a.step == 0
	}
	return a.kind == 0 || e.line == a.first
}

func (e *editor) selects(cmd *sedCommand) bool {
	if cmd.to.kind == 0 {
		return e.at(cmd.from)
	}
	begins := !cmd.active
	if begins {
		if cmd.start = e.line; !e.at(cmd.from) {
			return false
		}
	}
	switch cmd.to.kind {
	case 'n':
		cmd.active = e.line < cmd.to.first
		return begins || e.line <= cmd.to.first
	case '+':
		cmd.active = e.line < cmd.start+cmd.to.first
	default:
		cmd.active = begins && cmd.to.kind == '/' || !e.at(cmd.to)
	}
	return true
}

// cycle runs the program on one line, and reports whether the line is left to print.
func (e *editor) cycle() bool {
	for i := 0; i < len(e.program); i++ {
		e.alive()
		cmd := e.program[i]
		if e.selects(cmd) == cmd.negated {
			i = choose(cmd.verb == '{', cmd.jump, i)
			continue
		}
		switch cmd.verb {
		case 'b':
			i = cmd.jump
		case 't', 'T':
			i, e.replaced = choose(e.replaced == (cmd.verb == 't'), cmd.jump, i), false
		case 'c':
			if !cmd.active || cmd.negated {
				e.emit(cmd.text, false)
			}
			return false
		case 'd':
			return false
		case 'D':
			_, rest, more := strings.Cut(e.pattern, "\n")
			if e.pattern, i = rest, -1; !more {
				return false
			}
		case 'n', 'N':
			if e.atEnd() {
				return true
			}
			if cmd.verb == 'n' && e.printAll {
				e.emit(e.pattern, false)
			}
			e.emitAppended()
			e.pattern = choose(cmd.verb == 'N', e.pattern+"\n", "") + e.read()
		case 'q', 'Q':
			e.quit, e.status = true, max(e.status, cmd.number)
			return cmd.verb == 'q'
		default:
			e.apply(cmd)
		}
	}
	return true
}

// apply runs a command that does not change the flow.
func (e *editor) apply(cmd *sedCommand) {
	switch cmd.verb {
	case 'a':
		e.appended = append(e.appended, cmd.text+"\n")
	case 'r':
		if data, _ := os.ReadFile(e.path(cmd.text)); len(data) > 0 { // a missing file counts as empty
			e.appended = append(e.appended, string(data))
		}
	case 'i':
		e.emit(cmd.text, false)
	case 'F':
		e.emit(e.file, false)
	case '=':
		e.printf("%d\n", e.line)
	case 'g':
		e.pattern = e.hold
	case 'G':
		e.pattern += "\n" + e.hold
	case 'h':
		e.hold = e.pattern
	case 'H':
		e.hold += "\n" + e.pattern
	case 'x':
		e.hold, e.pattern = e.pattern, e.hold
	case 'z':
		e.pattern = ""
	case 'l':
		for _, b := range []byte(e.pattern) {
			e.print(choose(b == '\\', `\\`, escapeByte(b, `\`)))
		}
		e.print("$\n")
	case 'p':
		e.emit(e.pattern, e.unended)
	case 'P':
		first, _, _ := strings.Cut(e.pattern, "\n")
		e.emit(first, false)
	case 'y':
		e.pattern = cmd.letters.Replace(e.pattern)
	case 's':
		if !e.substitute(cmd) {
			return
		}
		if e.replaced = true; strings.Contains(cmd.flags, "p") {
			e.emit(e.pattern, e.unended)
		}
	}
	if cmd.file != "" {
		e.wrote(io.WriteString(e.files[cmd.file], e.pattern+"\n"))
	}
}
