package codes

import "strings"

var (
	plainCode   = pattern(`^(\d{6}|\d{3}[ -]\d{3}|\d{4}[ -]\d{4}|\d\d \d\d \d\d|\d([ -]\d){3,7})$`)
	numbered    = pattern(`^([a-z]{1,4}-?\d+(-\d+)*[a-z]?|\d+[a-z]{1,2}|[a-z]{4,}-?\d{1,4}|\d+x\d+)$`)
	unspeakable = pattern(`[^aeiouy]{5}|q[^u]|[jx][^aeiouyptc]`)
	grouped     = pattern(`^\w{3,4}([ -]\w{3,4})+$`)
	longNumber  = pattern(`\d{4}`)
	telephone   = pattern(`^(\d{3}-\d{4}|\d{5}-\d{3,4}|\d{1,2}-\d{2,4})$`)
)

// strength is 2 for a shape that little but a code has, 1 for one that a code may have, and else 0.
func (t *text) strength(tok token, m message) int {
	s := tok.span
	whole, value := string(t.runes[s.start:s.end]), t.value(s)
	shown := t.alone(s) || t.setOff(s)
	switch {
	case tok.shape == ordinary, len(value) > 24, telephone().MatchString(whole):
		return 0
	case tok.shape == password:
		return 1 + bit(m.all&plainly != 0)
	case tok.shape == word:
		return t.wordStrength(s, m, shown)
	case tok.shape == mixed && numbered().MatchString(whole): // like a flight or a model
		return bit(t.alone(s) || t.named(s, plainly) || m.subject&plainly != 0 && longNumber().MatchString(whole))
	case tok.shape == mixed:
		return 1 + bit(grouped().MatchString(whole) && t.loud(s) && (shown && !t.field(s) || m.all&hush != 0))
	case strings.HasSuffix(value, "00") && !t.alone(s), strings.HasSuffix(value, "50") && len(value) < 6 && !shown:
		return 0
	}
	return 1 + bit(plainCode().MatchString(whole))
}

func (t *text) wordStrength(s span, m message, shown bool) int {
	value, promised := t.value(s), m.subject&plainly != 0
	switch {
	case t.hasDigit(s):
		return bit(m.subject&(secret|code) != 0 && shown)
	case !t.loud(s):
		return 2 * bit(shown && (promised || t.named(s, plainly) && strings.Count(string(t.runes[s.start:s.end]), "-") >= 2))
	case len(value) < 6:
		return 0
	}
	sentence := t.sentence(s, 30)
	last := promised && !t.loud(sentence) && t.wordless(s.end, sentence.end)
	return bit(t.at((s.start+s.end)/2) == '-') + bit(last || unspeakable().MatchString(value))
}
