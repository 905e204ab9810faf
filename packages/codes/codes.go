// Package codes removes one-time codes, and links that reset a password or
// sign in, from the text of a message. A token or link is hidden if the words
// around it call it a secret (judge.go, links.go), or if it stands out as one
// and nothing explains it (doubt.go). The words are those of words.txt.
package codes

import (
	"cmp"
	"slices"
	"strings"
)

// What stands in place of something hidden.
const (
	HiddenCode = "[code hidden]"
	HiddenLink = "[link hidden]"
)

type gap struct {
	span
	mark string
}

// Hide removes the codes and links from the parts of one message, which are its
// subject, its text, another form of that text, and then any others. What is found in one part is removed from all.
func Hide(parts ...*string) {
	texts := make([]*text, len(parts))
	for i, part := range parts {
		texts[i] = fold(*part)
		texts[i].findCues()
	}
	links, tokens := make([][]span, len(parts)), make([][]token, len(parts))
	var all kind
	for i, t := range texts {
		links[i] = t.links()
		t.dropCues(links[i])
		tokens[i] = t.tokens(links[i])
		all |= t.within(span{0, len(t.runes)})
	}
	found := map[string]bool{}
	m := message{subject: texts[0].within(span{0, len(texts[0].runes)}), all: all}
	for i, t := range texts {
		m.links, m.inSubject, m.short = len(links[i]), i == 0, t.prose(links[i]) <= shortMessage
		doubt := i < 3 // names, list addresses and tables are full of tokens that nothing explains
		for _, tok := range tokens[i] {
			if t.isCode(tok, m) || doubt && t.unexplained(tok, m) {
				found[t.value(tok.span)] = true
			}
		}
		for _, l := range links[i] {
			if t.letsIn(l, m) || doubt && t.unexplainedLink(l, m) {
				found[t.value(l)] = true
			}
		}
	}
	for i, t := range texts {
		*parts[i] = strings.ReplaceAll(t.without(t.gaps(found, links[i], tokens[i])), Stress, "")
	}
}

// Count returns how many codes and links were removed from text.
func Count(text string) int { return strings.Count(text, HiddenCode) + strings.Count(text, HiddenLink) }

// A message is what is known beyond a token's neighbourhood.
type message struct {
	subject, all     kind // the cues in the subject, and in all parts
	links            int  // in this part
	inSubject, short bool // of this part
}

// prose returns the number of runes outside links.
func (t *text) prose(links []span) int {
	n := len(t.runes)
	for _, l := range links {
		n -= l.end - l.start
	}
	return n
}

// value returns the letters and digits of s, which is how two spellings of a code are compared.
func (t *text) value(s span) string {
	return strings.Map(func(r rune) rune {
		if alphanumeric(r) {
			return r
		}
		return -1
	}, string(t.runes[s.start:s.end]))
}

func (t *text) gaps(found map[string]bool, links []span, tokens []token) (gaps []gap) {
	if len(found) == 0 {
		return nil
	}
	holds := func(s span) bool {
		pieces := strings.FieldsFunc(string(t.runes[s.start:s.end]), func(r rune) bool { return !alphanumeric(r) })
		return found[t.value(s)] || slices.ContainsFunc(pieces, func(p string) bool { return found[p] })
	}
	for _, l := range links {
		if holds(l) {
			gaps = append(gaps, gap{l, HiddenLink})
		}
	}
	for _, tok := range tokens {
		if holds(tok.span) {
			gaps = append(gaps, gap{tok.span, HiddenCode})
		}
	}
	slices.SortFunc(gaps, func(a, b gap) int { return cmp.Compare(a.start, b.start) })
	return gaps
}

func (t *text) without(gaps []gap) string {
	var b strings.Builder
	var done int32
	for _, g := range gaps {
		if t.offset[g.start] >= done {
			b.WriteString(t.source[done:t.offset[g.start]] + g.mark)
		}
		done = max(done, t.offset[g.end])
	}
	return b.String() + t.source[done:]
}
