// Package codes removes one-time codes, and links that reset a password or
// sign in, from the text of a message. Each token and link that could be one is
// a suspect. Its form, its place and the words around it (words.txt) are signs,
// each worth some points (weights.txt). So is the gist of its message (stems.txt),
// and it is hidden if they add up to more than zero.
package codes

import (
	"cmp"
	"iter"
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
func Hide(parts ...*string) { hide(parts, true) }

// HideInData is Hide for the fields of a record, its title first, or for what a program printed, which may be JSON.
// Those are full of numbers and tokens, so one goes only if words beside it speak of a code or of getting in.
func HideInData(fields ...*string) { hide(fields, false) }

func hide(parts []*string, mail bool) {
	texts, found := read(parts, mail), map[string]bool{}
	for s := range suspects(texts, mail) {
		if s.secret() {
			found[s.value] = true
		}
	}
	for i, t := range texts {
		*parts[i] = strings.ReplaceAll(t.without(t.gaps(found, t.addresses, t.words)), Stress, "")
	}
}

// Suspects returns what Hide weighs. The weights are fitted to it.
func Suspects(parts ...*string) iter.Seq[*Suspect] { return suspects(read(parts, true), true) }

// A part is a text with its links and tokens.
type part struct {
	*text
	addresses []span
	words     []token
}

func read(sources []*string, mail bool) (parts []part) {
	for _, source := range sources {
		t := fold(*source, !mail)
		t.findCues()
		links := t.links()
		t.dropCues(links)
		t.dropFieldNames()
		parts = append(parts, part{t, links, t.tokens(links)})
	}
	return parts
}

func suspects(parts []part, mail bool) iter.Seq[*Suspect] {
	return func(yield func(*Suspect) bool) {
		var subject kind
		if mail || len(parts) > 1 {
			subject = parts[0].within(span{0, len(parts[0].runes)})
		}
		for i, p := range parts {
			m := message{subject: subject, links: len(p.addresses), inSubject: mail && i == 0, prose: mail && i < 3}
			offer := func(s *Suspect, at span) bool {
				if s != nil && m.prose {
					s.Gist = p.gist(parts[0], at)
					if m.inSubject && len(parts) > 1 {
						s.Gist = parts[1].gist(p, span{})
					}
				}
				return s == nil || yield(s)
			}
			for _, tok := range p.words {
				if !offer(p.weighToken(tok, m), tok.span) {
					return
				}
			}
			for _, l := range p.addresses {
				if !offer(p.weighLink(l, m), l) {
					return
				}
			}
		}
	}
}

// Count returns how many codes and links were removed from text.
func Count(text string) int { return strings.Count(text, HiddenCode) + strings.Count(text, HiddenLink) }

// A message is what is known beyond a token's neighbourhood.
type message struct {
	subject          kind // the cues in the subject
	links            int  // in this part
	inSubject, prose bool // this part is the subject; it is that or the text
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
