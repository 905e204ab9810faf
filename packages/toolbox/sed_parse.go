package main

import (
	"regexp"
	"strconv"
	"strings"
)

// A sedAddress selects lines. Its kind is 0 for none, 'n' for first~step, '$', '/' or '+'.
type sedAddress struct {
	kind        byte
	first, step int
	re          *regexp.Regexp // nil for the one last used
}

type sedCommand struct {
	from, to sedAddress
	negated  bool
	verb     byte
	text     string // the replacement, text, label or file
	number   int    // which match to replace, or the exit status
	jump     int    // where a branch leads, or where a block ends
	re       *regexp.Regexp
	flags    string // of s
	file     string // of s///w and w
	letters  *strings.Replacer

	active bool // inside the range
	start  int  // the line at which it began
}

type sedParser struct {
	*call
	rest string
}

func (c *call) parseSed(script string) (program []*sedCommand) {
	p := &sedParser{c, script}
	labels := map[string]int{}
	var blocks []*sedCommand
	for p.span(" \t\n;"); p.rest != ""; p.span(" \t\n;") {
		cmd := p.command()
		switch cmd.verb {
		case '{':
			blocks = append(blocks, cmd)
		case '}':
			if len(blocks) == 0 {
				c.fatal("unexpected }")
			}
			blocks[len(blocks)-1].jump, blocks = len(program), blocks[:len(blocks)-1]
		case ':':
			labels[cmd.text] = len(program)
		}
		program = append(program, cmd)
	}
	if len(blocks) > 0 {
		c.fatal("unmatched {")
	}
	labels[""] = len(program)
	for _, cmd := range program {
		if target, ok := labels[cmd.text]; strings.IndexByte("btT", cmd.verb) >= 0 {
			if cmd.jump = target; !ok {
				c.fatal("there is no label %q", cmd.text)
			}
		}
	}
	return program
}

// span consumes the longest prefix made of the given characters.
func (p *sedParser) span(set string) string {
	text := p.rest
	p.rest = strings.TrimLeft(text, set)
	return text[:len(text)-len(p.rest)]
}

// until consumes everything before the first of the given characters.
func (p *sedParser) until(set string) (text string) {
	end := strings.IndexAny(p.rest+"\n", set)
	text, p.rest = p.rest[:end], p.rest[end:]
	return text
}

func (p *sedParser) accept(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *sedParser) next() (b byte) {
	if p.rest == "" {
		p.fatal("the script ends too early")
	}
	b, p.rest = p.rest[0], p.rest[1:]
	return b
}

func (p *sedParser) number() int {
	n, _ := strconv.Atoi(p.span("0123456789")) // none is 0
	return n
}

func (p *sedParser) address() (a sedAddress) {
	p.span(" \t")
	switch {
	case p.accept("$"):
		a.kind = '$'
	case p.accept("+"):
		a.kind, a.first = '+', p.number()
	case p.rest != "" && isDigit(p.rest[0]):
		if a.kind, a.first = 'n', p.number(); p.accept("~") {
			a.step = p.number()
		}
	case strings.HasPrefix(p.rest, "/") || p.accept(`\`):
		pattern := p.pattern(p.next())
		a.kind, a.re = '/', p.regexp(pattern, p.span("IM"))
	}
	p.span(" \t")
	return a
}

func (p *sedParser) pattern(delimiter byte) string {
	pattern, rest, ok := delimited(p.rest, delimiter, false)
	if p.rest = rest; !ok {
		p.fatal("a pattern lacks its closing %c", delimiter)
	}
	return strings.NewReplacer(`\\`, `\\`, `\`+string(delimiter), string(delimiter)).Replace(pattern)
}

func (p *sedParser) regexp(pattern, flags string) *regexp.Regexp {
	if pattern == "" {
		return nil
	}
	flags = choose(strings.ContainsAny(flags, "iI"), "i", "") + choose(strings.ContainsAny(flags, "mM"), "m", "s")
	return p.posix(pattern, flags, p.has("E"), false)
}

// escaped consumes text up to an unescaped delimiter, and keeps its backslashes.
func (p *sedParser) escaped(delimiter byte) string {
	var text []byte
	for b := p.next(); b != delimiter; b = p.next() {
		if text = append(text, b); b == '\\' {
			text = append(text, p.next())
		}
	}
	return string(text)
}

func (p *sedParser) command() *sedCommand {
	cmd := &sedCommand{from: p.address()}
	if p.accept(",") {
		cmd.to = p.address()
	}
	cmd.negated = strings.Contains(p.span("! \t"), "!")
	switch cmd.verb = p.next(); cmd.verb {
	case '{':
		return cmd
	case 'a', 'i', 'c':
		if p.span(" \t"); p.accept(`\`) {
			p.accept("\n")
		}
		cmd.text = sedUnescape(p.escaped('\n'))
		return cmd
	case '#', 'r':
		cmd.text = strings.TrimSpace(p.until("\n"))
	case 'w':
		cmd.file = strings.TrimSpace(p.until("\n"))
	case ':', 'b', 't', 'T':
		cmd.text = strings.TrimSpace(p.until(";}\n"))
	case 'q', 'Q':
		p.span(" ")
		cmd.number = p.number()
	case 's':
		p.substitution(cmd)
	case 'y':
		p.transliteration(cmd)
	case '}', '=', 'd', 'D', 'g', 'G', 'h', 'H', 'l', 'n', 'N', 'p', 'P', 'x', 'z', 'F':
	default:
		p.fatal("unknown command: %q", cmd.verb)
	}
	if p.span(" \t"); p.rest != "" && strings.IndexByte(";}#\n", p.rest[0]) < 0 {
		p.fatal("extra characters after the command %c: %s", cmd.verb, p.until("\n"))
	}
	return cmd
}

func (p *sedParser) substitution(cmd *sedCommand) {
	delimiter := p.next()
	pattern := p.pattern(delimiter)
	cmd.text = p.escaped(delimiter)
	cmd.flags = p.span("gpiImM")
	cmd.number = max(1, p.number())
	cmd.flags += p.span("gpiImM")
	cmd.re = p.regexp(pattern, cmd.flags)
	if p.accept("w") {
		cmd.file = strings.TrimSpace(p.until("\n"))
	}
}

func (p *sedParser) transliteration(cmd *sedCommand) {
	delimiter := p.next()
	from, to := []rune(sedUnescape(p.escaped(delimiter))), []rune(sedUnescape(p.escaped(delimiter)))
	if len(from) != len(to) {
		p.fatal("the two sides of y differ in length")
	}
	var pairs []string
	for i := range from {
		pairs = append(pairs, string(from[i]), string(to[i]))
	}
	cmd.letters = strings.NewReplacer(pairs...)
}

func sedUnescape(text string) string {
	return strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\r`, "\r", `\`, "").Replace(text)
}
