package main

import (
	"math"
	"regexp"
	"strings"
)

// An expr is a compiled expression. Only eval is always set.
type expr struct {
	eval     func() value
	update   func(change func(value) value) value // can be assigned to
	variable func() *variable                     // is a bare name
	re       *regexp.Regexp                       // is a literal /pattern/
	list     []expr                               // is (x, y)
}

func constant(v value) expr { return expr{eval: func() value { return v }} }

func (e expr) assign(v value) value { return e.update(func(value) value { return v }) }

func (p *awkParser) assignable(e expr) expr {
	if e.update == nil {
		p.fail("only a variable, an element or a field can be assigned to")
	}
	return e
}

func (p *awkParser) expr() expr {
	defer p.nest()()
	cond := p.logical("||")
	if !p.accept("?") {
		return cond
	}
	p.skip("\n")
	yes := p.expr()
	p.skip("\n")
	p.expect(":")
	p.skip("\n")
	no := p.expr()
	return expr{eval: func() value { return choose(cond.eval().bool(), yes.eval, no.eval)() }}
}

// exprs reads a list up to the closing token.
func (p *awkParser) exprs(closing string) (list []expr) {
	defer func(was bool) { p.inPrint = was }(p.inPrint)
	p.inPrint = false
	for p.skip("\n"); !p.accept(closing); p.skip("\n") {
		if len(list) > 0 {
			p.expect(",")
			p.skip("\n")
		}
		list = append(list, p.expr())
	}
	return list
}

func (p *awkParser) logical(op string) expr {
	operand := choose(op == "||", func() expr { return p.logical("&&") }, p.relation)
	e := operand()
	for decided := op == "||"; p.accept(op); {
		p.skip("\n")
		x, y := e.eval, operand().eval
		e = expr{eval: func() value {
			if x().bool() == decided {
				return truth(decided)
			}
			return truth(y().bool())
		}}
	}
	return e
}

// relation reads the operators between && and concatenation.
func (p *awkParser) relation() expr {
	for e := p.comparison(); ; {
		switch x := e; {
		case p.at("~", "!~"):
			want, y := p.advance() == "~", p.comparison()
			e = expr{eval: func() value { text := p.text(x.eval()); return truth(p.regexp(y).MatchString(text) == want) }}
		case p.accept("in"):
			key, v := p.subscript(choose(x.list != nil, x.list, []expr{x})), p.variable(p.identifier())
			e = p.comparisons(expr{eval: func() value { return truth(v().array()[key()] != nil) }})
		default:
			return e
		}
	}
}

func (p *awkParser) comparison() expr { return p.comparisons(p.concatenation()) }

func (p *awkParser) comparisons(e expr) expr {
	for {
		x := e.eval
		switch {
		case p.at("<", "<=", "==", "!=", ">=") || p.at(">") && !p.inPrint:
			op, y := p.advance(), p.concatenation().eval
			holds := [3]bool{op[0] == '<' || op == "!=", strings.HasSuffix(op, "=") && op != "!=", op[0] == '>' || op == "!="}
			e = expr{eval: func() value { return truth(holds[1+p.compare(x(), y())]) }}
		case !p.inPrint && p.accept("|"):
			p.expect("getline")
			e = p.getline(func() *recordReader { return p.reader(p.text(x()), true) })
		default:
			return e
		}
	}
}

func (p *awkParser) concatenation() expr {
	e := p.sum()
	for p.atName() || p.at("(", "$", "!", "++", "--") || p.token != "" && strings.IndexByte(`".0123456789`, p.token[0]) >= 0 {
		x, y := e.eval, p.sum().eval
		e = expr{eval: func() value { return str(p.text(x()) + p.text(y())) }}
	}
	return e
}

func (p *awkParser) sum() expr     { return p.arithmetic(p.product, "+", "-") }
func (p *awkParser) product() expr { return p.arithmetic(p.unary, "*", "/", "%") }

func (p *awkParser) arithmetic(operand func() expr, ops ...string) expr {
	e := operand()
	for p.at(ops...) {
		x, op, y := e.eval, p.advance()[0], operand().eval
		e = expr{eval: func() value { return p.calculate(x().number(), op, y().number()) }}
	}
	return e
}

func (a *awk) calculate(x float64, op byte, y float64) value {
	switch {
	case op == '+':
		return num(x + y)
	case op == '-':
		return num(x - y)
	case op == '*':
		return num(x * y)
	case op == '^':
		return num(math.Pow(x, y))
	case y == 0:
		a.fatal("division by zero")
	case op == '%':
		return num(math.Mod(x, y))
	}
	return num(x / y)
}

func (p *awkParser) unary() expr {
	defer p.nest()()
	if p.at("!", "-", "+") {
		op, x := p.advance()[0], p.unary().eval
		if op == '!' {
			return expr{eval: func() value { return truth(!x().bool()) }}
		}
		return expr{eval: func() value { return p.calculate(0, op, x().number()) }}
	}
	e := p.assignment()
	if p.accept("^", "**") {
		y := p.unary().eval
		return expr{eval: func() value { return p.calculate(e.eval().number(), '^', y().number()) }}
	}
	return e
}

// assignment reads an operand, and whatever changes it.
func (p *awkParser) assignment() expr {
	if p.at("++", "--") {
		op := p.advance()[0]
		return p.change(p.assignable(p.primary()), op, constant(num(1)))
	}
	e := p.primary()
	switch {
	case e.update == nil:
	case p.at("++", "--"):
		op := p.advance()[0]
		step, back := p.change(e, op, constant(num(1))).eval, choose(op == '+', -1.0, 1.0)
		return expr{eval: func() value { return num(step().n + back) }}
	case p.at("=", "+=", "-=", "*=", "/=", "%=", "^="):
		op := p.advance()[0]
		p.skip("\n")
		return p.change(e, op, p.expr())
	}
	return e
}

func (p *awkParser) change(target expr, op byte, by expr) expr {
	return expr{eval: func() value {
		v := by.eval()
		return target.update(func(old value) value {
			if op == '=' {
				return v
			}
			return p.calculate(old.number(), op, v.number())
		})
	}}
}

func (p *awkParser) primary() expr {
	defer p.nest()()
	switch {
	case p.at("/", "/="):
		return p.literalRegexp()
	case p.accept("$"):
		return p.fieldExpr()
	case p.accept("("):
		list := p.exprs(")")
		if len(list) == 1 {
			return expr{eval: list[0].eval}
		}
		key := p.subscript(list)
		return expr{list: list, eval: func() value { return str(key()) }}
	case p.accept("getline"):
		return p.getline(nil)
	case p.atName():
		return p.named()
	case len(p.token) > 1 && p.token[0] == '"':
		return constant(str(awkUnescape(strings.TrimSuffix(p.advance()[1:], `"`))))
	}
	n, length := leadingNumber(p.token)
	if length == 0 {
		p.unexpected()
	}
	p.advance()
	return constant(num(n))
}

func awkUnescape(s string) string {
	return unescape(strings.NewReplacer(`\\`, `\\`, `\/`, "/").Replace(s), false)
}

func (p *awkParser) literalRegexp() expr {
	pattern, rest, ok := delimited(p.source[p.start+1:], '/', true)
	if !ok {
		p.fail("a pattern lacks its closing /")
	}
	p.end = len(p.source) - len(rest)
	p.advance()
	re := p.compile(pattern)
	return expr{re: re, eval: func() value { return truth(re.MatchString(p.record)) }}
}

func (p *awkParser) fieldExpr() expr {
	index := choose(p.at("++", "--", "-"), p.unary, p.primary)().eval
	return expr{
		eval: func() value { return p.field(index().int()) },
		update: func(change func(value) value) value {
			i := index().int()
			v := change(p.field(i))
			p.setField(i, v)
			return v
		},
	}
}

// named reads a variable, an element or a call.
func (p *awkParser) named() expr {
	isCall := strings.HasPrefix(p.source[p.end:], "(")
	name := p.advance()
	if b, ok := p.builtins[name]; ok {
		return p.builtinCall(name, b)
	}
	switch {
	case isCall:
		p.expect("(")
		return p.functionCall(name, p.exprs(")"))
	case name == "NF":
		count := func() value { return integer(len(p.splitRecord())) }
		return expr{eval: count, update: func(change func(value) value) value {
			p.resize(change(count()).int())
			p.joinRecord()
			return count()
		}}
	}
	v := p.variable(name)
	place := func() *value { return &v().value }
	if p.accept("[") {
		array, key := v, p.subscript(p.exprs("]"))
		v, place = nil, func() *value { return &p.element(array().array(), key()).value }
	}
	return expr{variable: v, eval: func() value { return *place() }, update: func(change func(value) value) value {
		at := place()
		*at = change(*at)
		return *at
	}}
}

func (p *awkParser) subscript(list []expr) func() string {
	if len(list) == 0 {
		p.unexpected()
	}
	separator := p.global("SUBSEP")
	return func() string {
		key := p.text(list[0].eval())
		for _, e := range list[1:] {
			key += p.text(separator.value) + p.text(e.eval())
		}
		return key
	}
}

// getline reads what follows that word. from is nil unless a command came before it.
func (p *awkParser) getline(from func() *recordReader) expr {
	set := func(v value) value { p.setField(0, v); return v }
	if p.atName() || p.at("$") {
		set = p.assignable(p.primary()).assign
	}
	if from == nil && p.accept("<") {
		name := p.primary().eval
		from = func() *recordReader { return p.reader(p.text(name()), false) }
	}
	return expr{eval: func() value {
		read := p.nextRecord
		if from != nil {
			r := from()
			if r == nil {
				return num(-1)
			}
			read = r.read
		}
		record, ok := read()
		if ok {
			set(fromInput(record))
		}
		return truth(ok)
	}}
}
