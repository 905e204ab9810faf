package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// escape decodes what follows a backslash, and returns how many bytes that took.
// With zero, an octal number may have a 0 before its three digits, as in echo.
func escape(s string, zero bool) (string, int) {
	number := func(start, most, base int) (uint64, int) {
		end := start
		for end < min(len(s), start+most) && strings.ContainsRune("0123456789abcdefABCDEF"[:choose(base == 8, 8, 22)], rune(s[end])) {
			end++
		}
		n, _ := strconv.ParseUint(s[start:end], base, 32) // no digits are 0
		return n, end
	}
	if s == "" {
		return `\`, 0
	}
	if i := strings.IndexByte(`abefnrtv\"`, s[0]); i >= 0 {
		return "\a\b\x1b\f\n\r\t\v\\\""[i : i+1], 1
	}
	switch s[0] {
	case '0', '1', '2', '3', '4', '5', '6', '7':
		n, end := number(choose(zero && s[0] == '0', 1, 0), 3, 8)
		return string([]byte{byte(n)}), end
	case 'x':
		n, end := number(1, 2, 16)
		return string([]byte{byte(n)}), end
	case 'u', 'U':
		n, end := number(1, choose(s[0] == 'u', 4, 8), 16)
		return string(rune(n)), end
	}
	return `\`, 0
}

func unescape(s string, zero bool) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(s, `\`)
		if b.WriteString(before); !found {
			return b.String()
		}
		text, n := escape(after, zero)
		b.WriteString(text)
		s = after[n:]
	}
}

// escapeByte writes a byte as itself, as in \n, or as three octal digits after prefix.
func escapeByte(b byte, prefix string) string {
	if i := strings.IndexByte("\a\b\f\n\r\t\v", b); i >= 0 {
		return `\` + "abfnrtv"[i:i+1]
	}
	return choose(' ' <= b && b < 127, string(b), fmt.Sprintf("%s%03o", prefix, b))
}

// format is C's sprintf. next returns the argument for a verb: an int64, a
// float64 or a string, whichever the verb prints. plain, if set, decodes the text between verbs.
func (c *call) format(layout string, plain func(string) string, next func(verb byte) any) string {
	var b strings.Builder
	for {
		text, rest, found := strings.Cut(layout, "%")
		if plain != nil {
			text = plain(text)
		}
		if b.WriteString(text); !found {
			return b.String()
		}
		end := len(rest) - len(strings.TrimLeft(rest, "-+ #0123456789.*'lhL"))
		if end == len(rest) {
			return b.String() + "%" + rest
		}
		spec, verb := strings.NewReplacer("'", "", "l", "", "h", "", "L", "").Replace(rest[:end]), rest[end]
		for strings.Contains(spec, "*") {
			spec = strings.Replace(spec, "*", fmt.Sprint(next('d')), 1)
		}
		switch layout = rest[end+1:]; verb {
		case '%':
			b.WriteByte('%')
		case 'd', 'i':
			fmt.Fprintf(&b, "%"+spec+"d", next('d'))
		case 'u', 'o', 'x', 'X':
			n, _ := next('d').(int64)
			fmt.Fprintf(&b, "%"+spec+string(choose(verb == 'u', 'd', verb)), uint64(n))
		case 'e', 'E', 'f', 'F', 'g', 'G':
			fmt.Fprintf(&b, "%"+spec+choose(strings.Contains(spec, "."), "", ".6")+string(verb), next('f'))
		case 's', 'c', 'b', 'q':
			fmt.Fprintf(&b, "%"+strings.TrimLeft(spec, "0")+"s", next(verb))
		default:
			c.fatal("%%%c is not a conversion", verb)
		}
	}
}

func firstCharacter(s string) string {
	_, n := utf8.DecodeRuneInString(s)
	return s[:n]
}

func echo(c *call) {
	var flags string
	for ; len(c.args) > 0 && len(c.args[0]) > 1 && strings.TrimRight(c.args[0], "neE") == "-"; c.args = c.args[1:] {
		flags += c.args[0]
	}
	text := strings.Join(c.args, " ") + choose(strings.Contains(flags, "n"), "", "\n")
	if strings.LastIndex(flags, "e") > strings.LastIndex(flags, "E") {
		text, _, _ = strings.Cut(strings.ReplaceAll(text, `\\`, `\x5c`), `\c`)
		text = unescape(text, true)
	}
	c.print(text)
}

func printf(c *call) {
	if len(c.args) > 0 && c.args[0] == "--" {
		c.args = c.args[1:]
	}
	c.need(1, -1)
	args := c.args[1:]
	next := func(verb byte) any {
		var arg string
		if len(args) > 0 {
			arg, args = args[0], args[1:]
		}
		return c.printfArgument(verb, arg)
	}
	for {
		left := len(args)
		c.print(c.format(c.args[0], func(s string) string { return unescape(s, false) }, next))
		if len(args) == 0 || len(args) == left {
			return
		}
	}
}

func (c *call) printfArgument(verb byte, arg string) any {
	switch verb {
	case 's':
		return arg
	case 'c':
		return firstCharacter(arg)
	case 'b':
		return unescape(arg, true)
	case 'q':
		quoted, err := syntax.Quote(arg, syntax.LangBash)
		c.must(arg, err)
		return quoted
	}
	if arg = strings.TrimSpace(arg); len(arg) > 1 && (arg[0] == '\'' || arg[0] == '"') {
		arg = fmt.Sprint([]rune(arg)[1])
	}
	if n, err := strconv.ParseInt(arg, 0, 64); err == nil && verb == 'd' {
		return n
	}
	n, length := leadingNumber(arg)
	if length < len(arg) || verb == 'd' && n != math.Trunc(n) {
		c.warn("%s: invalid number", arg)
	}
	return choose[any](verb == 'd', int64(n), n)
}

// leadingNumber reads the decimal number that starts s, as C's strtod does.
func leadingNumber(s string) (n float64, length int) {
	i := 0
	sign := func() {
		if i < len(s) && (s[i] == '-' || s[i] == '+') {
			i++
		}
	}
	digits := func() {
		for ; i < len(s) && isDigit(s[i]); i++ {
			length = i + 1
		}
	}
	sign()
	if digits(); i < len(s) && s[i] == '.' {
		i++
		length = choose(length > 0, i, 0)
		digits()
	}
	if length > 0 && i < len(s) && s[i]|0x20 == 'e' {
		i++
		sign()
		digits()
	}
	if length > 0 {
		n, _ = strconv.ParseFloat(s[:length], 64) // out of range is infinity
	}
	return n, length
}

func seq(c *call) {
	for i, arg := range c.args {
		if len(arg) > 1 && arg[0] == '-' && isDigit(arg[1]) {
			c.args[i] = " " + arg // not an option
		}
	}
	c.parse("s|separator: w|equal-width f|format:")
	c.need(1, 3)
	texts := [][]string{{"1", "1", c.args[0]}, {c.args[0], "1", c.args[len(c.args)-1]}, c.args}[len(c.args)-1]
	var n [3]float64
	decimals := 0
	for i, text := range texts {
		var err error
		if n[i], err = strconv.ParseFloat(strings.TrimSpace(text), 64); err != nil || i == 1 && n[i] == 0 {
			c.fatal("invalid number: %q", text)
		}
		if _, fraction, _ := strings.Cut(text, "."); i < 2 {
			decimals = max(decimals, len(fraction))
		}
	}
	width := 0
	if c.has("w") {
		width = max(len(fmt.Sprintf("%.*f", decimals, n[0])), len(fmt.Sprintf("%.*f", decimals, n[2])))
	}
	steps := math.Floor((n[2]-n[0])/n[1] + 1e-9)
	for i := 0.0; i <= steps; i++ {
		if x := n[0] + i*n[1]; c.has("f") {
			c.print(c.format(c.value("f", ""), nil, func(byte) any { return x }))
		} else {
			c.printf("%0*.*f", width, decimals, x)
		}
		c.print(choose(i == steps, "\n", c.value("s", "\n")))
	}
}

func yes(c *call) {
	line := strings.Join(c.operands("y"), " ") + "\n"
	for {
		c.print(line)
	}
}
