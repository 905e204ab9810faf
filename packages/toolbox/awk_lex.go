package main

import (
	"fmt"
	"slices"
	"strings"
)

// An awkLexer stands at one token. Copying it saves the position.
type awkLexer struct {
	source     string
	start, end int
	token      string // as written; "" at the end
}

// An awkParser turns a program into closures as it reads it.
type awkParser struct {
	*awk
	awkLexer
	params  []string // of the function being read
	inFunc  bool
	inPrint bool // > redirects here
	depth   int
}

const maxNesting = 1000

func (p *awkParser) fail(format string, args ...any) {
	p.fatal("line %d: %s", 1+strings.Count(p.source[:p.start], "\n"), fmt.Sprintf(format, args...))
}

func (p *awkParser) unexpected() {
	p.fail("syntax error at %s", choose(p.token == "", "the end of the program", fmt.Sprintf("%q", p.token)))
}

// nest keeps a program from overflowing the stack.
func (p *awkParser) nest() (leave func()) {
	if p.depth++; p.depth > maxNesting {
		p.fail("the program is nested too deeply")
	}
	return func() { p.depth-- }
}

func isLetter(b byte) bool { return b == '_' || 'a' <= b|0x20 && b|0x20 <= 'z' }

// advance moves to the next token and returns the one that it leaves.
func (p *awkParser) advance() string {
	left, rest := p.token, p.source[p.end:]
	for continued := true; continued; {
		rest, continued = strings.CutPrefix(strings.TrimLeft(rest, " \t\r"), "\\\n")
	}
	if strings.HasPrefix(rest, "#") {
		rest = rest[strings.IndexByte(rest+"\n", '\n'):]
	}
	p.start = len(p.source) - len(rest)
	p.end = p.start + tokenLen(rest)
	p.token = p.source[p.start:p.end]
	return left
}

func tokenLen(s string) int {
	n := 1
	switch {
	case s == "":
		return 0
	case isLetter(s[0]):
		for n < len(s) && (isLetter(s[n]) || isDigit(s[n])) {
			n++
		}
	case isDigit(s[0]) || s[0] == '.':
		_, n = leadingNumber(s)
	case s[0] == '"':
		for ; n < len(s) && s[n] != '"'; n++ {
			n += choose(s[n] == '\\', 1, 0)
		}
		n = choose(n < len(s), n+1, 1)
	case len(s) > 1 && slices.Contains(awkOperators, s[:2]):
		n = 2
	}
	return max(n, 1)
}

var (
	awkOperators = []string{"+=", "-=", "*=", "/=", "%=", "^=", "==", "!=", "<=", ">=", "&&", "||", "++", "--", ">>", "!~", "**"}
	awkKeywords  = []string{
		"BEGIN", "END", "break", "continue", "delete", "do", "else", "exit", "for", "func", "function",
		"if", "in", "next", "nextfile", "print", "printf", "return", "while",
	}
)

func (p *awkParser) at(tokens ...string) bool { return slices.Contains(tokens, p.token) }

func (p *awkParser) accept(tokens ...string) bool {
	if !p.at(tokens...) {
		return false
	}
	p.advance()
	return true
}

func (p *awkParser) expect(token string) {
	if !p.accept(token) {
		p.unexpected()
	}
}

func (p *awkParser) skip(tokens ...string) {
	for p.at(tokens...) {
		p.advance()
	}
}

func (p *awkParser) atName() bool {
	return p.token != "" && isLetter(p.token[0]) && !p.at(awkKeywords...)
}

func (p *awkParser) identifier() string {
	if !p.atName() {
		p.unexpected()
	}
	return p.advance()
}

// variable returns what finds the named variable at run time.
func (p *awkParser) variable(name string) func() *variable {
	if i := slices.Index(p.params, name); i >= 0 {
		return func() *variable { return &p.frame[i] }
	}
	v := p.global(name)
	return func() *variable { return v }
}
