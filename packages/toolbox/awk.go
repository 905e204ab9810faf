package main

import (
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An awk is a running program.
type awk struct {
	*call
	begin, rules, finish []stmt
	functions            map[string]*awkFunction
	builtins             map[string]awkBuiltin
	regexps              map[string]*regexp.Regexp

	globals                            map[string]*variable
	fs, rs, ofs, ors, nr, fnr, convfmt *variable
	frame                              []variable // the running function's parameters
	returned                           value
	calls, elementsMade                int

	csv      bool
	record   string
	recordFS string // FS as it was when the record was read
	fields   []value
	isSplit  bool

	input    *recordReader
	operand  int
	hadInput bool
	readers  map[string]*recordReader
	writers  []awkWriter
}

func newAwk(c *call) *awk {
	a := &awk{
		call: c, csv: c.has("k"), functions: map[string]*awkFunction{}, regexps: map[string]*regexp.Regexp{},
		globals: map[string]*variable{}, readers: map[string]*recordReader{},
	}
	set := func(name string, v value) *variable { a.global(name).value = v; return a.global(name) }
	a.fs, a.rs = set("FS", str(awkUnescape(c.value("F", choose(a.csv, ",", " "))))), set("RS", str("\n"))
	a.ofs, a.ors = set("OFS", str(" ")), set("ORS", str("\n"))
	a.nr, a.fnr, a.convfmt = set("NR", num(0)), set("FNR", num(0)), set("CONVFMT", str("%.6g"))
	set("OFMT", str("%.6g"))
	set("SUBSEP", str("\x1c"))
	set("ARGC", integer(len(c.args)+1))
	for i, arg := range append([]string{"awk"}, c.args...) {
		a.element(a.global("ARGV").array(), strconv.Itoa(i)).value = fromInput(arg)
	}
	for _, v := range c.env {
		name, text, _ := strings.Cut(v, "=")
		a.element(a.global("ENVIRON").array(), name).value = fromInput(text)
	}
	a.defineBuiltins()
	return a
}

func runAwk(c *call) {
	c.trouble = 2
	c.parse("+F|field-separator: v|assign: f|file: k|csv")
	var source string
	for _, name := range c.values("f") {
		source += c.readFile(name) + "\n"
	}
	if !c.has("f") {
		c.need(1, -1)
		source, c.args = c.args[0], c.args[1:]
	}
	a := newAwk(c)
	a.parseProgram(source)
	for _, name := range []string{"FPAT", "FIELDWIDTHS", "IGNORECASE", "PROCINFO"} {
		if a.globals[name] != nil || strings.Contains(" "+strings.Join(c.values("v"), " "), " "+name+"=") {
			c.fatal("%s is not supported; there are --csv, substr, tolower and asorti", name)
		}
	}
	for _, assignment := range c.values("v") {
		if !a.assignOperand(assignment) {
			c.fatal("write -v %s as NAME=VALUE", assignment)
		}
	}
	defer a.closeAll()
	untilExit(a.readAll)
	untilExit(func() { sequence(a.finish) })
}

// readAll runs BEGIN and the rules.
func (a *awk) readAll() {
	sequence(a.begin)
	for len(a.rules)+len(a.finish) > 0 {
		record, ok := a.nextRecord()
		if !ok {
			return
		}
		a.setField(0, str(record))
		sequence(a.rules)
	}
}

func untilExit(f func()) {
	defer func() {
		if v := recover(); v != nil && v != (awkExit{}) {
			panic(v)
		}
	}()
	f()
}

func (a *awk) global(name string) *variable {
	if a.globals[name] == nil {
		a.globals[name] = &variable{}
	}
	return a.globals[name]
}

func (a *awk) assignOperand(arg string) bool {
	name, text, ok := strings.Cut(arg, "=")
	if ok = ok && name != "" && isLetter(name[0]) && tokenLen(name) == len(name); ok {
		a.global(name).value = fromInput(awkUnescape(text))
	}
	return ok
}

func inputs(values []value, texts iter.Seq[string]) []value {
	for text := range texts {
		values = append(values, fromInput(text))
	}
	return values
}

// split appends the fields of s.
func (a *awk) split(fields []value, s, separator string, csv bool) []value {
	switch {
	case s == "":
		return fields
	case csv:
		fields, _ = splitCSV(fields, s)
		return fields
	case separator == " ":
		return inputs(fields, strings.FieldsFuncSeq(s, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' }))
	case len(separator) <= 1:
		return inputs(fields, strings.SplitSeq(s, separator))
	}
	return inputs(fields, slices.Values(a.compile(separator).Split(s, -1)))
}

func (a *awk) splitRecord() []value {
	if a.isSplit {
		return a.fields
	}
	a.fields, a.isSplit = a.fields[:0], true
	for _, part := range strings.SplitN(a.record, "\n", choose(a.text(a.rs.value) == "", -1, 1)) { // a paragraph's lines end fields
		a.fields = a.split(a.fields, part, a.recordFS, a.csv)
	}
	return a.fields
}

const maxFields = 1 << 20

func (a *awk) field(i int) value {
	switch {
	case i < 0:
		a.fatal("there is no field %d", i)
	case i == 0:
		return fromInput(a.record)
	case i <= len(a.splitRecord()):
		return a.fields[i-1]
	}
	return fromInput("")
}

func (a *awk) setField(i int, v value) {
	if i == 0 {
		a.record, a.recordFS, a.isSplit = a.text(v), a.text(a.fs.value), false
		return
	}
	a.resize(max(i, len(a.splitRecord())))
	a.fields[i-1] = v
	a.joinRecord()
}

func (a *awk) resize(n int) {
	if n < 0 || n > maxFields {
		a.fatal("a record cannot have %d fields", n)
	}
	a.fields = append(a.splitRecord(), make([]value, max(0, n-len(a.fields)))...)[:n]
}

func (a *awk) joinRecord() {
	texts := make([]string, len(a.fields))
	for i, v := range a.fields {
		texts[i] = a.text(v)
	}
	a.record = strings.Join(texts, a.text(a.ofs.value))
}
