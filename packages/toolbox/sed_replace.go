package main

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

func (e *editor) substitute(cmd *sedCommand) bool {
	matches := e.use(cmd.re).FindAllStringSubmatchIndex(e.pattern, choose(strings.Contains(cmd.flags, "g"), -1, cmd.number))
	if len(matches) < cmd.number {
		return false
	}
	var b strings.Builder
	done := 0
	for _, m := range matches[cmd.number-1:] {
		b.WriteString(e.pattern[done:m[0]])
		e.expand(&b, cmd.text, e.pattern, m)
		done = m[1]
	}
	e.pattern = b.String() + e.pattern[done:]
	return true
}

// expand writes the replacement for the match m in text.
func (c *call) expand(b *strings.Builder, replacement, text string, m []int) {
	var mode, once byte // the letters of \U, \L, \E and \u, \l
	for i := 0; i < len(replacement); i++ {
		piece := replacement[i : i+1]
		if piece == "&" {
			piece = text[m[0]:m[1]]
		} else if piece == `\` && i+1 < len(replacement) {
			i++
			switch ch := replacement[i]; {
			case isDigit(ch) && 2*int(ch-'0') >= len(m):
				c.fatal("the replacement names \\%c, and the pattern has no such group", ch)
			case isDigit(ch):
				piece = text[max(0, m[2*(ch-'0')]):max(0, m[2*(ch-'0')+1])]
			case ch == 'U' || ch == 'L' || ch == 'E':
				mode, piece = ch, ""
			case ch == 'u' || ch == 'l':
				once, piece = ch, ""
			case strings.IndexByte("ntrx", ch) >= 0:
				var n int
				piece, n = escape(replacement[i:], false)
				i += n - 1
			default:
				piece = replacement[i : i+1]
			}
		}
		if (mode == 'U' || mode == 'L') && utf8.ValidString(piece) {
			piece = choose(mode == 'U', strings.ToUpper, strings.ToLower)(piece)
		}
		if r, n := utf8.DecodeRuneInString(piece); once != 0 && r != utf8.RuneError {
			piece, once = string(choose(once == 'u', unicode.ToUpper, unicode.ToLower)(r))+piece[n:], 0
		}
		b.WriteString(piece)
	}
}
