package codes

import (
	"slices"
	"strings"
)

// Stress goes right before a token that is bold, large or in a cell of its own. Hide removes it.
const Stress = "\u2063"

// weighToken returns nil for a token that cannot be a secret.
func (t *text) weighToken(tok token, m message) *Suspect {
	s := tok.span
	if tok.shape == ordinary || !m.prose && t.near(s, 80, 40)&plainly == 0 && m.subject&secret == 0 && !t.foreign(s) { // names and tables are full of numbers
		return nil
	}
	c := t.context(tok, m)
	if !t.foreign(s) && t.harmless(tok, c) {
		return nil
	}
	x := t.suspect(s, "token")
	x.Certain = c.name&(keep|dial) == 0 &&
		(c.name&secret != 0 && (c.usual || c.announced && t.hasDigit(s)) || c.usual && t.foreign(s) || (c.form == "six digits" || c.usual && c.announced) && c.said&secret != 0 && c.name&count == 0)
	x.note(c.form, true)
	x.noteWords(map[bool]string{true: "announces it", false: "names it"}[c.announced], c.name)
	x.noteWords("in its sentence", c.said.overruled())
	x.noteWords("nearby", c.near&^(keep|topic|count))
	x.noteWords("in the subject", m.subject.overruled())
	t.noteFor(x, s, c)
	t.noteAgainst(x, s, c)
	return x
}

// harmless reports whether a token lacks what every secret has, so that no points can make it one.
func (t *text) harmless(tok token, c context) bool {
	s := tok.span
	switch {
	case t.at(s.start-1) == '#' && c.name&(secret|code) == 0, t.masked(s), c.name&(secret|code) == 0 && t.within(span{s.end, s.end + 2})&unit != 0:
		return true
	case c.form == "word" || c.form == "word and number": // as coupons are
		return c.about&(secret|entry|hush|unasked) == 0
	case tok.shape == word:
		return c.about&(plainly|enter|loose) == 0
	case (c.said|c.subject)&(secret|code|enter) != 0, c.about&hush != 0, c.alone:
		return false
	case c.name&(keep|dial) != 0: // "order 418205", unless that only ends the phrase that announces a code
		return !c.announced || c.form != "six digits" || c.subject&guard == 0 && c.about&(entry|lapse) == 0
	}
	return !c.announced && !c.inSubject && !t.stressed(s) && c.about&(plainly|enter|guard|lapse|unasked) == 0 && c.subject&confirm == 0 && (c.said&loose == 0 || c.said&confirm == 0 && c.form != "six digits")
}

// A context is what surrounds a token.
type context struct {
	message
	form                    string
	name, said, near, about kind // the words right before it; in its sentence; in its paragraph; there or in the subject
	usual                   bool // its form is that of most codes
	announced, alone        bool
}

func (t *text) context(tok token, m message) context {
	s := tok.span
	c := context{message: m, form: t.form(tok), near: t.near(s, 200, 160), alone: t.alone(s)}
	c.name, c.announced = t.name(s)
	c.said, c.about = t.near(s, s.start-t.lead(s), t.sentence(s, 80).end-s.end), c.near|m.subject
	c.usual = slices.Contains([]string{"six digits", "few digits", "many digits", "random", "random letters", "password"}, c.form)
	return c
}

func (t *text) noteFor(x *Suspect, s span, c context) {
	sentence := t.sentence(s, 80)
	shown := c.alone || c.announced || t.stressed(s)
	x.note("+alone on its line", c.alone)
	x.note("+stressed or quoted", t.stressed(s))
	x.note("+ends its sentence, announced", c.announced && t.wordless(s.end, sentence.end))
	x.note("+opens its sentence", !c.alone && t.wordless(sentence.start, s.start) && c.said&(plainly|enter) != 0)
	x.note("+the subject promises a code", c.usual && c.subject&(secret|code) != 0)
	x.note("+shown in a message about getting in", c.usual && shown && c.subject&plainly != 0 && c.subject&notice == 0 && c.name&(keep|count|dial) == 0)
	x.note("+to be typed to get in", c.said&(enter|loose) != 0 && c.about&(secret|entry|confirm) != 0)
	x.note("+a code to get in", (c.said|c.subject)&(secret|code) != 0 && c.about&(secret|entry|hush|unasked|lapse) != 0)
}

func (t *text) noteAgainst(x *Suspect, s span, c context) {
	unguarded := c.about&(secret|entry|hush|unasked) == 0
	x.note("-is labelled as something else", c.name&(keep|topic|count|dial) != 0 && c.said&(secret|code) == 0)
	x.note("-the subject is something else", c.subject&(keep|topic|notice) != 0 && c.subject&(secret|code) == 0 && c.said&secret == 0)
	x.note("-the text is about something else", c.about&(keep|topic) != 0 && unguarded)
	x.note("-belongs to the booking or order of the subject", c.subject&keep != 0 && unguarded && c.said&enter == 0)
	x.note("-is the code of something else", c.said&(code|bare) == code && unguarded)
	x.note("-no word for a code or for typing", c.about&(secret|code|enter) == 0)
	x.note("-nothing speaks of a secret", c.about&hints == 0)
	x.note("-nothing speaks of getting in", unguarded && c.about&(lapse|enter) == 0)
	x.note("-neither shown nor called a code", !c.alone && !c.announced && !t.stressed(s) && c.said&(secret|code|enter) == 0)
	x.note("-its sentence says nothing of a secret", c.said&(hints|loose) == 0 && !c.alone)
	x.note("-follows some other word", c.name&(plainly|enter|loose) == 0 && !c.announced && spaced(t.at(s.start-2)) && t.at(s.start-1) == ' ')
	x.note("-is a field of a form", c.name&plainly == 0 && t.field(s))
	x.note("-is part of a name", strings.ContainsRune("/_№", t.at(s.start-1)) || t.at(s.end) == '/' || t.at(s.end) == '_' || t.at(s.end) == '.' && spaced(t.at(s.end+1)))
	x.note("-is in an address", t.address(s))
	x.note("-is in a question", t.asks(s))
	x.note("-is in a line of capitals", !t.hasDigit(s) && !c.alone && t.loud(t.sentence(s, 80)) && spaced(t.at(t.before(s.start))))
}

// name returns the kinds of the words right before s, and whether they announce it
// ("order: 4182", "order is 4182") and so may only end a longer phrase, or name it ("order 4182").
func (t *text) name(s span) (k kind, announced bool) {
	end := s.start
	for _, c := range t.around(s, 20) {
		if c.start < s.start && c.end <= s.start+4 && c.kind&^filler != 0 && t.onlyFiller(min(c.end, s.start), s.start) {
			k, end = k|c.kind, min(end, c.end)
		}
	}
	if k&secret != 0 {
		k &^= count // "verification number"
	}
	between := string(t.runes[end:s.start])
	return k, strings.ContainsAny(between, ":\nは는은为為是") || t.within(span{min(end, s.start-2), s.start})&copula != 0 || strings.ContainsRune(":>→", t.at(t.before(s.start)))
}

// named reports whether a word of kind k stands right before s.
func (t *text) named(s span, k kind) bool {
	return slices.ContainsFunc(t.around(s, 20), func(c cue) bool {
		return c.kind&k != 0 && c.end <= s.start && t.onlyFiller(c.end, s.start)
	})
}

// lead returns the start of the words that lead to s: its sentence, or if it stands alone, the last line of words above.
func (t *text) lead(s span) int {
	if !t.alone(s) {
		return t.sentence(s, 80).start
	}
	end := s.start
	for end > max(0, s.start-80) && t.wordless(end-1, end) {
		end--
	}
	return t.line(span{end, end}, 120).start
}

func (t *text) stressed(s span) bool {
	return strings.HasSuffix(t.source[:t.offset[s.start]], Stress) || strings.ContainsRune(`*"'“„«「【[`, t.at(s.start-1)) && !t.masked(s)
}

// masked reports whether s is the end of a card's number: **** 4471.
func (t *text) masked(s span) bool {
	return t.at(s.end) != '*' && strings.ContainsRune("*•", t.at(s.start-2)) && strings.ContainsRune("*• ", t.at(s.start-1)) && strings.ContainsRune("*•", t.at(s.start-3))
}

// field reports whether s follows a label of one word, as in a form: "Total: 4182".
func (t *text) field(s span) bool {
	label := strings.TrimSpace(string(t.runes[t.sentence(s, 30).start:s.start]))
	return strings.HasSuffix(label, ":") && !strings.Contains(strings.TrimRight(label, " :"), " ") && spaced([]rune(label)[0])
}

// asks reports whether s is in a question, as people write them and programs do not.
func (t *text) asks(s span) bool {
	end := t.sentence(s, 60).end
	return t.at(end) == '?' || t.at(end-1) == '?'
}

// address reports whether s is a postal code or house number: it follows a comma or a state, or a name follows it.
func (t *text) address(s span) bool {
	before := func(n int) bool { return place().MatchString(string(t.cased[max(0, s.start-n):s.start])) }
	name := t.at(s.end) == ' ' && spaced(t.at(s.end+1)) && t.cased[s.end+1] != t.runes[s.end+1]
	return s.end-s.start <= 5 && (before(4) || name && (before(2) || t.at(s.start-1) == '\n' || t.numeric(s)))
}
