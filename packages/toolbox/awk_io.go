package main

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
)

// maxRecord bounds a record of awk's input.
const maxRecord = 1 << 30

type recordReader struct {
	*awk
	in      *input
	scanner *bufio.Scanner
	exit    int // of the command that wrote the input
}

func (a *awk) newReader(in *input) *recordReader {
	r := &recordReader{awk: a, in: in, scanner: bufio.NewScanner(in)}
	r.scanner.Buffer(make([]byte, 32<<10), maxRecord)
	r.scanner.Split(a.cutRecord)
	return r
}

// cutRecord finds the end of a record by RS.
func (a *awk) cutRecord(data []byte, atEOF bool) (int, []byte, error) {
	rs, start, end, next := a.text(a.rs.value), 0, -1, 0
	if len(rs) == 1 {
		end = bytes.IndexByte(data, rs[0])
		next = end + 1
	} else {
		if rs == "" {
			rs, start = "\n\n+|\n$", len(data)-len(bytes.TrimLeft(data, "\n"))
		}
		if m := a.compile(rs).FindIndex(data[start:]); m != nil && m[1] > m[0] && (atEOF || start+m[1] < len(data)) {
			end, next = start+m[0], start+m[1]
		}
	}
	switch {
	case end >= 0:
		return next, data[start:end], nil
	case atEOF && start < len(data):
		return len(data), data[start:], nil
	}
	return 0, nil, nil
}

func (r *recordReader) read() (string, bool) {
	if !r.scanner.Scan() {
		r.must(r.in.name, r.scanner.Err())
		return "", false
	}
	if !r.csv {
		return r.scanner.Text(), true
	}
	lines := []string{strings.TrimPrefix(r.scanner.Text(), "\ufeff")}
	for open := opensQuote(lines[0]); open && r.scanner.Scan(); open = opensQuote(`"` + r.scanner.Text()) {
		lines = append(lines, r.scanner.Text())
	}
	return strings.TrimSuffix(strings.Join(lines, "\n"), "\r"), true
}

func opensQuote(line string) bool {
	if !strings.Contains(line, `"`) {
		return false
	}
	_, open := splitCSV(nil, line)
	return open
}

// splitCSV appends a record's fields, and reports whether it ends inside quotes.
func splitCSV(fields []value, record string) (_ []value, open bool) {
	for more := true; more; {
		var quoted, plain string
		for opening := ""; strings.HasPrefix(record, `"`); opening = `"` {
			part, rest, closed := strings.Cut(record[1:], `"`)
			quoted, record, open = quoted+opening+part, rest, !closed
		}
		plain, record, more = strings.Cut(record, ",")
		fields = append(fields, fromInput(quoted+plain))
	}
	return fields, open
}

// nextRecord reads from the operands, which may also be assignments.
func (a *awk) nextRecord() (string, bool) {
	for {
		if a.input != nil {
			if record, ok := a.input.read(); ok {
				a.nr.value, a.fnr.value = num(a.nr.number()+1), num(a.fnr.number()+1)
				return record, true
			}
			a.closeInput()
		}
		name := "-"
		if a.operand++; a.operand < a.global("ARGC").int() {
			name = a.text(a.element(a.global("ARGV").array(), a.text(integer(a.operand))).value)
			if name == "" || a.assignOperand(name) {
				continue
			}
			a.global("FILENAME").value = str(name)
		} else if a.hadInput {
			return "", false
		}
		a.input, a.hadInput, a.fnr.value = a.newReader(a.mustOpen(name)), true, num(0)
	}
}

func (a *awk) closeInput() {
	if a.input != nil {
		a.input.in.Close()
	}
	a.input = nil
}

// reader returns the open file or command of that name, or nil if it does not open.
func (a *awk) reader(name string, command bool) *recordReader {
	if a.readers[name] != nil {
		return a.readers[name]
	}
	if command {
		var output bytes.Buffer
		a.readers[name] = a.newReader(&input{c: a.call, name: name, r: &output})
		a.readers[name].exit = a.shell(name, a.stdin, &output)
	} else if in, err := a.open(name); err == nil {
		a.readers[name] = a.newReader(in)
	}
	return a.readers[name]
}

// An awkWriter is a file, or else the input of a command that runs when it is closed.
type awkWriter struct {
	name string
	io.Writer
	finish func() int
}

func (a *awk) writer(name, mode string) io.Writer {
	if name == "/dev/stdout" || name == "/dev/stderr" {
		return choose[io.Writer](name == "/dev/stdout", a.call, a.stderr)
	}
	if i := slices.IndexFunc(a.writers, func(w awkWriter) bool { return w.name == name }); i >= 0 {
		return a.writers[i].Writer
	}
	var input bytes.Buffer
	w := awkWriter{name, &input, func() int { return a.shell(name, &input, a.stdout) }}
	if mode != "|" {
		f, err := a.create(name, choose(mode == ">", os.O_TRUNC, os.O_APPEND))
		a.must(name, err)
		buffered := bufio.NewWriter(f)
		w.Writer, w.finish = buffered, func() int { a.must(name, buffered.Flush()); a.must(name, f.Close()); return 0 }
	}
	a.writers = append(a.writers, w)
	return w.Writer
}

func (a *awk) flushAll() {
	a.flush()
	for _, w := range a.writers {
		if buffered, ok := w.Writer.(*bufio.Writer); ok {
			a.must(w.name, buffered.Flush())
		}
	}
}

func (a *awk) closeStream(name string) int {
	if r := a.readers[name]; r != nil {
		delete(a.readers, name)
		r.in.Close()
		return r.exit
	}
	for i, w := range a.writers {
		if w.name == name {
			a.writers = slices.Delete(a.writers, i, i+1)
			return w.finish()
		}
	}
	return -1
}

func (a *awk) closeAll() {
	a.closeInput()
	for name := range a.readers {
		a.closeStream(name)
	}
	for len(a.writers) > 0 {
		a.closeStream(a.writers[0].name)
	}
}

func (a *awk) shell(command string, stdin io.Reader, stdout io.Writer) int {
	a.flushAll()
	p := a.process
	p.stdin, p.stdout = stdin, stdout
	return p.applet([]string{"sh", "-c", command})
}
