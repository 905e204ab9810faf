package codes

import (
	"slices"
	"strings"
)

// isCode judges a token. Near words about codes or getting in, whatever looks
// like a code is one, unless it is named as something else. The less it looks
// like a code, the plainer those words must be.
func (t *text) isCode(tok token, m message) bool {
	if tok.shape == ordinary {
		return false
	}
	s := tok.span
	sentence := t.sentence(s, 100)
	e := evidence{message: m, said: t.near(s, s.start-sentence.start, sentence.end-s.end), wide: t.near(s, 200, 120) | m.subject, alone: t.alone(s)}
	e.shown, e.named = e.alone || t.at(t.before(s.start)) == ':', t.named(s, secret|code)
	e.guarded = e.wide&secret != 0 || e.wide&code != 0 && (e.wide&(entry|guard) != 0 || e.wide&(enter|keep) == enter)
	switch {
	case t.kept(s, e.said):
		return false
	case tok.shape == word:
		return t.wordIsCode(s, e)
	case t.foreign(s), e.said&secret != 0, t.named(s, secret):
		return true
	case tok.shape == mixed, tok.shape == password:
		return t.mixedIsCode(s, e)
	}
	return t.numberIsCode(s, e)
}

// evidence is what surrounds a token.
type evidence struct {
	message
	said, wide kind // the cues in its sentence; those in its paragraph and the subject
	alone      bool // on its line
	shown      bool // alone, or after a colon
	named      bool // right after a word for a code
	guarded    bool // the paragraph speaks of a code that is a secret
}

func (t *text) wordIsCode(s span, e evidence) bool {
	loud, letters := t.loud(s), !t.hasDigit(s)
	voiceless := letters && !strings.ContainsAny(t.value(s), "aeiou") && s.end-s.start >= 5
	halved := letters && t.at((s.start+s.end)/2) == '-'
	switch {
	case loud && (halved || voiceless) && e.wide&(entry|secret) != 0:
		return true
	case !e.guarded:
		return false
	case e.alone:
		return t.near(s, 120, 0)&(secret|code|enter) != 0
	case e.shown, voiceless:
		return e.named || e.said&(secret|code) != 0
	}
	return loud && (e.named || t.named(s, enter))
}

func (t *text) mixedIsCode(s span, e evidence) bool {
	switch {
	case e.wide&(secret|entry) == 0 && e.wide&keep != 0 && (e.wide&guard == 0 || t.near(s, 60, 40)&keep != 0):
		return false // a code in a message about a booking, a sale or a fault
	case e.named, e.alone && (e.all&(secret|entry) != 0 || e.wide&code != 0):
		return true
	case e.guarded, e.wide&entry != 0:
		return e.said&(code|enter|confirm) != 0 || e.shown && (t.near(s, 80, 0)|e.subject)&(secret|code|entry|enter) != 0 || e.subject&(secret|code) != 0 && t.loud(s)
	}
	return e.said&enter != 0 && e.wide&guard != 0 && t.loud(s)
}

func (t *text) numberIsCode(s span, e evidence) bool {
	value := t.value(s)
	usual, round := len(value) == 6 || len(value) == 8, strings.HasSuffix(value, "00")
	switch {
	case e.subject&secret != 0, e.alone && usual, e.guarded && !round, e.subject&(code|entry) != 0 && e.all&(secret|code|guard|enter|confirm) != 0:
		return true
	case e.wide&(secret|entry|guard) == 0 && (t.near(s, 30, 0)|e.subject)&keep != 0:
		return false // as for a mixed token
	case e.named, e.alone && (e.all&(secret|code|entry) != 0 || e.wide&(enter|guard|confirm) != 0):
		return true
	case round && e.said&(code|entry) == 0:
		return false
	case e.said&(code|entry) != 0, t.named(s, enter) && !t.named(s, loose):
		return true
	case e.said&(enter|guard) != 0 && e.wide&(entry|confirm|own|code) != 0, e.said&(enter|guard) == enter|guard, e.shown && e.wide&entry != 0:
		return true
	case len(value) == 6 && t.near(s, 8, 0)&topic == 0 && t.at(s.start+3) != '-' && !digit(t.at(s.start-2)) && t.near(s, 16, 0)&count == 0:
		return true // six digits that are no range, no telephone's, and not the number of something
	}
	return usual && (e.said&enter != 0 || e.wide&(entry|code) != 0 || e.wide&(guard|keep) == guard)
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
		return !announced || earlier&secret == 0 && (earlier&code == 0 || said&(entry|guard|confirm) == 0)
	}
	return false
}
