package codes

import (
	"sort"
	"unicode"
)

// longestCue is more runes than any cue has.
const longestCue = 50

// around returns the cues that come within reach runes of s.
func (t *text) around(s span, reach int) []cue {
	first := sort.Search(len(t.cues), func(i int) bool { return t.cues[i].start >= s.start-reach-longestCue })
	for first < len(t.cues) && t.cues[first].end < s.start-reach {
		first++
	}
	last := first + sort.Search(len(t.cues)-first, func(i int) bool { return t.cues[first+i].start > s.end+reach })
	return t.cues[first:last]
}

// within returns the kinds of the cues that overlap s.
func (t *text) within(s span) (k kind) {
	for _, c := range t.around(s, 0) {
		if c.end > s.start && c.start < s.end {
			k |= c.kind
		}
	}
	return k
}

// near returns the kinds of the cues up to before runes before s, and up to after runes after it.
func (t *text) near(s span, before, after int) kind {
	return t.within(span{s.start - before, s.start}) | t.within(span{s.end, s.end + after})
}

// line returns the line that holds s, but no more than reach runes on each side.
func (t *text) line(s span, reach int) span {
	l := s
	for s.start-l.start < reach && t.at(l.start-1) != '\n' {
		l.start--
	}
	for l.end-s.end < reach && t.at(l.end) != '\n' {
		l.end++
	}
	return l
}

// sentence is like line, and also stops at a full stop.
func (t *text) sentence(s span, reach int) span {
	stops := func(i int) bool {
		r := t.at(i)
		return r == '\n' || r == '。' || r == '।' || (r == '.' || r == '!' || r == '?') && t.at(i+1) == ' '
	}
	l := s
	for s.start-l.start < reach && !stops(l.start-1) {
		l.start--
	}
	for l.end-s.end < reach && !stops(l.end) {
		l.end++
	}
	return l
}

// alone reports whether no other word shares a line with s.
func (t *text) alone(s span) bool {
	l := t.line(s, 20)
	return t.wordless(l.start, s.start) && t.wordless(s.end, l.end)
}

func (t *text) wordless(from, to int) bool {
	for _, r := range t.runes[from:to] {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return false
		}
	}
	return true
}

// before returns the place of the last rune before i that is no space, quote or emphasis.
func (t *text) before(i int) int {
	for i--; i >= 0; i-- {
		if r := t.runes[i]; !unicode.IsSpace(r) && !unicode.In(r, unicode.Quotation_Mark, unicode.Ps) && r != '*' {
			break
		}
	}
	return i
}

// scripts are those of words.txt.
var scripts = []*unicode.RangeTable{
	unicode.Latin, unicode.Common, unicode.Han, unicode.Cyrillic, unicode.Greek, unicode.Hiragana, unicode.Katakana,
	unicode.Hangul, unicode.Arabic, unicode.Hebrew, unicode.Thai, unicode.Devanagari, unicode.Bengali,
}

// foreign reports whether the text around s is in another script, or could not be decoded.
func (t *text) foreign(s span) bool {
	count := 0
	for i := s.start - 80; i < s.end+80; i++ {
		r := t.at(i)
		count += bit(r == unicode.ReplacementChar || r > unicode.MaxLatin1 && unicode.IsLetter(r) && !unicode.In(r, scripts...))
	}
	return count >= 4
}
