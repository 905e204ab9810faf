package codes

import (
	"slices"
	"strings"
)

// isCode judges a token. The less it looks like a code, the plainer the words around it must be.
func (t *text) isCode(tok token, m message) bool {
	if tok.shape == ordinary {
		return false
	}
	s := tok.span
	sentence := t.sentence(s, 100)
	said := t.near(s, s.start-sentence.start, sentence.end-s.end)
	wide := t.near(s, 200, 120) | m.subject
	alone, size := t.alone(s), len(t.value(s))
	shown := alone || t.at(t.before(s.start)) == ':'
	named := t.named(s, secret|code)
	guarded := wide&secret != 0 || wide&code != 0 && (wide&(entry|guard) != 0 || wide&(enter|keep) == enter)
	switch {
	case t.kept(s, said):
		return false
	case tok.shape != word && t.foreign(s), tok.shape == digits && alone && size == 6 && t.near(s, 60, 0)&keep == 0:
		return true // the words that would tell are missing, or unknown
	case t.named(s, secret) && (tok.shape != word || shown || t.loud(s)):
		return true
	case tok.shape == word:
		return guarded && (alone && t.near(s, 120, 0)&(secret|code|enter) != 0 || named && t.loud(s) || shown && said&(secret|code) != 0)
	case tok.shape == digits && (m.subject&secret != 0 || m.subject&code != 0 && m.all&(secret|entry|guard) != 0 || size >= 6 && t.near(s, 120, 60)&secret != 0):
		return true
	case wide&(secret|entry) == 0 && (tok.shape == mixed && wide&keep != 0 || wide&guard == 0 && (said|m.subject)&keep != 0):
		return false // a code in a message about a booking, a sale or a fault
	case named, said&secret != 0, guarded && said&(code|enter) != 0:
		return true
	case alone:
		return m.all&secret != 0 || wide&code != 0 || (m.all&code != 0 || wide&(enter|guard) != 0 || tok.shape == digits) && m.all&entry != 0
	case shown && guarded && t.near(s, 80, 0)&(secret|code|entry|enter) != 0:
		return true
	}
	return tok.shape == digits && (said&code != 0 || said&enter != 0 && wide&(entry|guard) != 0 || said&entry != 0 && wide&guard != 0 && size >= 6)
}

// named reports whether a word of kind k stands right before s.
func (t *text) named(s span, k kind) bool {
	return slices.ContainsFunc(t.around(s, 20), func(c cue) bool {
		return c.kind&k != 0 && c.end <= s.start && t.onlyFiller(c.end, s.start)
	})
}

// kept reports whether s is named as something harmless. said is the kinds of cue in its sentence.
func (t *text) kept(s span, said kind) bool {
	if t.at(s.start-1) == '#' && said&(secret|code) == 0 || t.at(s.start-1) == '*' && t.at(s.start-2) == '*' && t.at(s.end) != '*' {
		return true
	}
	if t.named(s, secret) || t.named(s, code) && t.near(s, 40, 0)&entry != 0 {
		return false
	}
	for _, c := range t.around(s, 20) {
		if c.kind&keep == 0 || c.end > s.start+4 || c.start > s.start || c.end <= s.start && !t.onlyFiller(c.end, s.start) || t.named(s, code) {
			continue
		}
		// In "the code for your order is 418205", the number is the code.
		between := string(t.runes[min(c.end, s.start):s.start])
		announced := strings.ContainsAny(between, ":\n") || strings.Contains(between, " is ")
		clause := t.sentence(c.span, 60)
		earlier := t.within(span{clause.start, c.start})
		return !announced || earlier&secret == 0 && earlier&(code|entry) != code|entry
	}
	return false
}
