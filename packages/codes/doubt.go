package codes

import "strings"

// Stress goes right before a token that is bold, large or in a cell of its own. Hide removes it.
const Stress = "\u2063"

const (
	shortMessage = 1200 // runes, without links
	fewLinks     = 3

	// plainly are the cues that say outright that a message is about getting in.
	plainly = secret | code | entry
	// hints are the cues of which a message about getting in has some, however it is worded.
	hints = plainly | guard | enter | confirm | own | robot
)

// unexplained reports whether a token has the shape of a code and stands out
// as one, while nothing says what else it is. It needs no word for "code".
func (t *text) unexplained(tok token, m message) bool {
	strength := t.strength(tok, m)
	return strength > 0 && strength+t.prominence(tok, m)+t.setting(tok, m) >= 3 && !t.explained(tok, m)
}

// prominence is from 0 to 2, by how much a token stands out.
func (t *text) prominence(tok token, m message) int {
	s := tok.span
	if t.alone(s) || t.setOff(s) && m.short && (tok.shape == digits || tok.shape == mixed && s.end-s.start <= 8) && !t.field(s) {
		return 2
	}
	return bit(t.setOff(s) || m.inSubject && (s.start == 0 || s.end == len(t.runes)))
}

// setting is from -2, in a message about something else, to 2, in a short one about getting in.
func (t *text) setting(tok token, m message) int {
	s := tok.span
	near, said := t.near(s, 120, 80)|m.subject, t.within(t.sentence(s, 50))
	elsewhere := (m.subject|t.near(s, 60, 30))&topic != 0 || t.asks(s)
	announced := tok.shape == digits && said&code != 0 && t.at(t.before(s.start)) == ':'
	if elsewhere && !announced && m.subject&code == 0 && near&(secret|entry|hush) == 0 && (near&(enter|loose) != enter || t.asks(s)) {
		return -2 + bit(near&hints != 0)
	}
	urged := near&(plainly|hush) != 0 || said&(guard|robot|confirm) != 0 || said&(enter|loose) == enter || near&hints != 0 && said&(count|enter) != 0 ||
		m.subject&confirm != 0
	if m.short && (m.subject&(plainly|hush) != 0 || tok.shape == digits && urged) {
		return 2
	}
	return bit(near&hints != 0 || m.short && m.all&robot != 0)
}

// field reports whether s follows a label of one word, as in a form: "Total: 4182".
func (t *text) field(s span) bool {
	label := strings.TrimSpace(string(t.runes[t.sentence(s, 30).start:s.start]))
	return strings.HasSuffix(label, ":") && !strings.Contains(strings.TrimRight(label, " :"), " ") && spaced([]rune(label)[0])
}

// asks reports whether s is in a question, as people write them and programs do not.
func (t *text) asks(s span) bool {
	return t.at(t.sentence(s, 60).end) == '?' || t.at(t.sentence(s, 60).end-1) == '?'
}

// setOff reports whether s is stressed, in quotes or brackets, or ends a sentence after a colon or its name.
func (t *text) setOff(s span) bool {
	lead := t.at(t.before(s.start))
	return strings.HasSuffix(t.source[:t.offset[s.start]], Stress) ||
		strings.ContainsRune(`*"'“„«「【[`, t.at(s.start-1)) ||
		(strings.ContainsRune(":->→", lead) || t.named(s, plainly)) && t.wordless(s.end, t.sentence(s, 20).end)
}

// explained reports whether a token is called something ordinary: by one of the last
// words before it, by the word after it, or if it stands alone, by the line above.
func (t *text) explained(tok token, m message) bool {
	s := tok.span
	end := t.before(s.start) + 1
	clause := t.sentence(span{end, end}, 40)
	label := t.within(span{clause.start, end})
	if end < s.start && t.at(end) == '\n' && !t.alone(s) {
		label = 0
	}
	about := (m.subject | label) & (plainly | enter)
	switch {
	case t.at(s.start-1) == '#', t.at(s.start-1) == '*' && t.at(s.end) != '*', t.at(s.end) == '/', t.at(s.start-1) == '/', t.at(s.start-1) == '_':
		return true
	case m.subject&(secret|code) != 0 && (t.alone(s) || t.setOff(s)) && !t.named(s, count):
		return false // the subject promises a code, and this is what the message shows
	case tok.shape == digits && label&tamed != 0 && (t.near(s, 80, 80)|m.subject)&(entry|hush) != 0, tok.shape == digits && label&code != 0 && t.setOff(s):
		return false // "Your ID code is 418205. Do not share it." "Code for your phone: 4182"
	case t.within(span{s.end, s.end + 2})&unit != 0, t.named(s, count) && t.near(s, 20, 0)&topic != 0 && label&hints == 0, t.address(s):
		return true
	case about != 0, t.alone(s) && label&(topic|count) == 0:
		return t.kept(s, label)
	}
	return label&t.within(span{end - 14, end})&(keep|topic) != 0 || label&count != 0 && !t.alone(s) && (label|m.subject)&hints == 0 && t.near(s, 0, 60)&guard == 0
}

var place = pattern(`^ [A-Z]{2}\s$|^, $`)

// address reports whether s is a postal code or house number: it follows a comma or a state, or a name follows it.
func (t *text) address(s span) bool {
	before := func(n int) bool { return place().MatchString(string(t.cased[max(0, s.start-n):s.start])) }
	name := t.at(s.end) == ' ' && spaced(t.at(s.end+1)) && t.cased[s.end+1] != t.runes[s.end+1]
	return s.end-s.start <= 5 && (before(4) || name && (before(2) || t.at(s.start-1) == '\n'))
}
