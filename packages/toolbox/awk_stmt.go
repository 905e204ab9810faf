package main

import (
	"io"
	"strings"
)

// A flow says how a statement ended.
type flow int

const (
	flowOn flow = iota
	flowBreak
	flowContinue
	flowNext
	flowReturn
)

type stmt func() flow

// awkExit is thrown by the statement exit.
type awkExit struct{}

type awkFunction struct {
	params int
	body   stmt
}

func (a *awk) parseProgram(source string) {
	p := &awkParser{awk: a, awkLexer: awkLexer{source: source}}
	p.advance()
	for p.skip("\n", ";"); p.token != ""; p.skip("\n", ";") {
		switch {
		case p.accept("BEGIN"):
			a.begin = append(a.begin, p.block())
		case p.accept("END"):
			a.finish = append(a.finish, p.block())
		case p.accept("function", "func"):
			p.definition()
		case p.at("{"):
			a.rules = append(a.rules, p.block())
		default:
			a.rules = append(a.rules, p.rule())
		}
	}
	for name, f := range a.functions {
		if f.body == nil {
			a.fatal("there is no function %s", name)
		}
	}
}

func (p *awkParser) rule() stmt {
	from := p.expr().eval
	selects := func() bool { return from().bool() }
	if p.accept(",") {
		p.skip("\n")
		to, inside := p.expr().eval, false
		selects = func() bool {
			selected := inside || from().bool()
			inside = selected && !to().bool()
			return selected
		}
	}
	action := stmt(func() flow { p.print(p.record, p.text(p.ors.value)); return flowOn })
	if p.at("{") {
		action = p.block()
	} else if !p.at("\n", ";", "") {
		p.unexpected()
	}
	return func() flow { return choose(selects(), action, nothing)() }
}

func nothing() flow { return flowOn }

func (p *awkParser) function(name string) *awkFunction {
	if p.functions[name] == nil {
		p.functions[name] = &awkFunction{}
	}
	return p.functions[name]
}

func (p *awkParser) definition() {
	f := p.function(p.identifier())
	for p.expect("("); !p.accept(")"); p.skip(",", "\n") {
		p.params = append(p.params, p.identifier())
	}
	p.skip("\n")
	p.inFunc = true
	f.params, f.body = len(p.params), p.block()
	p.params, p.inFunc = nil, false
}

const maxCalls = 10_000

func (p *awkParser) functionCall(name string, args []expr) expr {
	f := p.function(name)
	return expr{eval: func() (result value) {
		if p.calls++; p.calls > maxCalls || len(args) > f.params {
			p.fatal("%s is called too deeply, or with too many arguments", name)
		}
		frame := make([]variable, f.params)
		for i, arg := range args {
			if frame[i].value = arg.eval(); arg.variable != nil {
				frame[i].caller, frame[i].elements = arg.variable(), arg.variable().elements
			}
		}
		frame, p.frame = p.frame, frame
		if f.body() == flowReturn {
			result = p.returned
		}
		p.frame = frame
		p.calls--
		return result
	}}
}

func (p *awkParser) block() stmt {
	var list []stmt
	p.expect("{")
	for p.skip("\n", ";"); !p.accept("}"); p.skip("\n", ";") {
		list = append(list, p.statement())
	}
	return func() flow { return sequence(list) }
}

func sequence(list []stmt) flow {
	for _, s := range list {
		if f := s(); f != flowOn {
			return f
		}
	}
	return flowOn
}

func (p *awkParser) condition() func() value {
	p.expect("(")
	e := p.expr()
	p.expect(")")
	return e.eval
}

func (p *awkParser) statement() stmt {
	defer p.nest()()
	switch p.skip("\n"); {
	case p.accept(";"):
		return nothing
	case p.at("{"):
		return p.block()
	case p.accept("if"):
		cond, yes, no := p.condition(), p.statement(), stmt(nothing)
		if p.skip("\n", ";"); p.accept("else") {
			no = p.statement()
		}
		return func() flow { return choose(cond().bool(), yes, no)() }
	case p.accept("while"):
		cond, body := p.condition(), p.statement()
		return func() flow { return p.loop(body, func(int) bool { return cond().bool() }) }
	case p.accept("do"):
		body := p.statement()
		p.skip("\n", ";")
		p.expect("while")
		cond := p.condition()
		return func() flow { return p.loop(body, func(round int) bool { return round == 0 || cond().bool() }) }
	case p.accept("for"):
		return p.forLoop()
	}
	s := p.simple()
	if !p.at(";", "\n", "}") {
		p.unexpected()
	}
	return s
}

func (a *awk) loop(body stmt, more func(round int) bool) flow {
	for round := 0; more(round); round++ {
		a.alive()
		if f := body(); f != flowOn && f != flowContinue {
			return choose(f == flowBreak, flowOn, f)
		}
	}
	return flowOn
}

func (p *awkParser) forLoop() stmt {
	p.expect("(")
	saved := p.awkLexer
	if p.advance(); p.accept("in") && p.advance() != "" && p.at(")") {
		p.awkLexer = saved
		return p.forIn()
	}
	p.awkLexer = saved
	var parts [3]func() value
	for i, closing := range []string{";", ";", ")"} {
		parts[i] = p.optional(num(1), closing)
		p.expect(closing)
		p.skip("\n")
	}
	body := p.statement()
	return func() flow {
		return p.loop(body, func(round int) bool {
			choose(round == 0, parts[0], parts[2])()
			return parts[1]().bool()
		})
	}
}

// optional reads an expression, unless one of the closing tokens comes first.
func (p *awkParser) optional(otherwise value, closing ...string) func() value {
	if p.at(closing...) {
		return constant(otherwise).eval
	}
	return p.expr().eval
}

func (p *awkParser) forIn() stmt {
	key := p.assignable(p.primary())
	p.expect("in")
	v := p.variable(p.identifier())
	p.expect(")")
	body := p.statement()
	return func() flow {
		keys := v().array().keys()
		return p.loop(body, func(i int) bool {
			if i < len(keys) {
				key.assign(fromInput(keys[i]))
			}
			return i < len(keys)
		})
	}
}

func (p *awkParser) simple() stmt {
	switch {
	case p.at("print", "printf"):
		return p.output()
	case p.at("next", "nextfile") && !p.inFunc:
		wholeFile := p.advance() == "nextfile"
		return func() flow {
			if wholeFile {
				p.closeInput()
			}
			return flowNext
		}
	case p.at("break", "continue"):
		f := choose(p.advance() == "break", flowBreak, flowContinue)
		return func() flow { return f }
	case p.inFunc && p.accept("return"):
		result := p.optional(value{}, ";", "\n", "}")
		return func() flow { p.returned = result(); return flowReturn }
	case p.accept("exit"):
		status := p.optional(value{}, ";", "\n", "}")
		return func() flow {
			if v := status(); v.kind != unsetValue {
				p.status = v.int() & 255
			}
			panic(awkExit{})
		}
	case p.accept("delete"):
		v := p.variable(p.identifier())
		if !p.accept("[") {
			return func() flow { clear(v().array()); return flowOn }
		}
		key := p.subscript(p.exprs("]"))
		return func() flow { delete(v().array(), key()); return flowOn }
	}
	e := p.expr().eval
	return func() flow { e(); return flowOn }
}

func (p *awkParser) output() stmt {
	formatted := p.advance() == "printf"
	var args []expr
	for p.inPrint = true; !p.at(";", "\n", "}", ">", ">>", "|"); {
		if len(args) > 0 {
			p.expect(",")
			p.skip("\n")
		}
		args = append(args, p.expr())
	}
	if len(args) == 1 && args[0].list != nil {
		args = args[0].list
	} else if len(args) == 0 {
		args = []expr{{eval: func() value { return str(p.record) }}}
	}
	to := func() io.Writer { return p.call }
	if p.at(">", ">>", "|") {
		mode, name := p.advance(), p.concatenation().eval
		to = func() io.Writer { return p.writer(p.text(name()), mode) }
	}
	p.inPrint = false
	render, ofmt := p.sprintf, p.global("OFMT")
	if !formatted {
		render = func(args []expr) string {
			texts := make([]string, len(args))
			for i, arg := range args {
				texts[i] = p.convert(arg.eval(), ofmt)
			}
			return strings.Join(texts, p.text(p.ofs.value)) + p.text(p.ors.value)
		}
	}
	return func() flow { text := render(args); p.wrote(io.WriteString(to(), text)); return flowOn }
}
