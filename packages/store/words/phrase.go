package words

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A Phrase recognises texts that hold some words.
type Phrase struct {
	literal string
	longest string   // the longest field of literal: a text without it cannot hold literal
	terms   []string // its stems
}

// loose is the length from which a phrase also counts inside a longer word.
// Below it, forgetting "cat" would take "education" along.
const loose = 8

// NewPhrase returns the phrase for text. One with no word is in no text.
func NewPhrase(text string) Phrase {
	if !Any(text) {
		return Phrase{}
	}
	p := Phrase{literal: Line(Fold(text)), terms: Terms(text)}
	for field := range strings.FieldsSeq(p.literal) {
		if len(field) > len(p.longest) {
			p.longest = field
		}
	}
	return p
}

// Literal reports whether folded text holds the phrase word for word.
func (p Phrase) Literal(folded string) bool { return p.find(folded) >= 0 }

// find returns where the phrase starts in Line(folded), or -1.
func (p Phrase) find(folded string) int {
	if p.literal == "" || !strings.Contains(folded, p.longest) {
		return -1
	}
	text := Line(folded)
	for from := 0; ; {
		i := strings.Index(text[from:], p.literal)
		if i < 0 {
			return -1
		}
		start := from + i
		if len(p.literal) >= loose || !joined(text[:start], p.literal) && !joined(p.literal, text[start+len(p.literal):]) {
			return start
		}
		from = start + 1
	}
}

// joined reports whether one word runs from the end of left into right.
func joined(left, right string) bool {
	a, _ := utf8.DecodeLastRuneInString(left)
	b, _ := utf8.DecodeRuneInString(right)
	return inWord(a) && inWord(b) && !unspaced(a) && !unspaced(b)
}

// In reports whether folded text holds the phrase word for word, or has a
// sentence with a form of each of its words.
func (p Phrase) In(folded string) bool {
	if p.Literal(folded) {
		return true
	}
	if len(p.terms) == 0 || slices.ContainsFunc(p.terms, func(term string) bool { return !mayHold(folded, term) }) {
		return false
	}
	for sentence := range Sentences(folded) {
		terms := Terms(sentence)
		if !slices.ContainsFunc(p.terms, func(term string) bool { return !slices.Contains(terms, term) }) {
			return true
		}
	}
	return false
}

// mayHold spares most texts the stemming: a stem differs from its regular
// forms in its last letter at most.
func mayHold(folded, stem string) bool {
	return len(stem) <= 5 && strings.Contains(irregular, stem+"/") || strings.Contains(folded, stem[:max(1, len(stem)-1)])
}

// Quoted returns the whole sentences of text that hold the phrase word for
// word, so that a quote cannot leave out a "never".
func (p Phrase) Quoted(text string) (string, bool) {
	sentences := slices.Collect(Sentences(text))
	var whole strings.Builder
	ends := make([]int, len(sentences))
	for i, sentence := range sentences {
		folded := Fold(sentence)
		whole.WriteString(Line(folded))
		if whole.Len() > 0 && strings.TrimSpace(folded) != folded {
			whole.WriteByte(' ')
		}
		ends[i] = whole.Len()
	}
	start := p.find(whole.String())
	if start < 0 {
		return "", false
	}
	first, _ := slices.BinarySearch(ends, start+1)
	last, _ := slices.BinarySearch(ends, start+len(p.literal))
	return Line(strings.Join(sentences[first:last+1], "")), true
}
