// Package words finds the words of a text in any script, for searching,
// forgetting and checking quotes.
package words

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Fold removes the differences that a reader ignores: letter case, accents,
// width, and characters that cannot be seen.
func Fold(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(strings.Map(func(r rune) rune {
		switch {
		case r < utf8.RuneSelf:
			return r
		case r == '’':
			return '\''
		case r == 'ı':
			return 'i'
		case unicode.In(r, optionalMarks, unicode.Cf, unicode.Variation_Selector):
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(text))))
}

// optionalMarks are accents and the vowel signs of Hebrew and Arabic. Other
// scripts' marks are part of the spelling.
var optionalMarks = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x300, Hi: 0x36f, Stride: 1}, {Lo: 0x591, Hi: 0x5bd, Stride: 1}, {Lo: 0x5c1, Hi: 0x5c2, Stride: 1}, {Lo: 0x64b, Hi: 0x655, Stride: 1},
}}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// unspaced reports whether r is written with no space between words, or in
// Hangul's case between a word and its particles.
func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan))
}

func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r)
}

// Split yields the words of folded text. Where a script has no spaces, each
// character and each pair of neighbours is a word, which needs no dictionary.
func Split(folded string) iter.Seq[string] {
	return func(yield func(string) bool) {
		word, pair := -1, -1 // where the word and the pair that are under way start
		for i, r := range folded {
			alone := r >= utf8.RuneSelf && (unspaced(r) && inWord(r) || r != utf8.RuneError && unicode.Is(unicode.So, r))
			if !alone && inWord(r) {
				if pair = -1; word < 0 {
					word = i
				}
				continue
			}
			if word >= 0 && !yield(folded[word:i]) {
				return
			}
			if word = -1; !alone {
				pair = -1
				continue
			}
			end := i + utf8.RuneLen(r)
			if !yield(folded[i:end]) || pair >= 0 && !yield(folded[pair:end]) {
				return
			}
			pair = i
		}
		if word >= 0 {
			yield(folded[word:])
		}
	}
}

// Terms returns the stems of the words that carry a text's meaning, each once.
func Terms(text string) []string {
	var terms []string
	seen := map[string]bool{}
	for word := range Split(Fold(text)) {
		if stem := Stem(word); !Filler(word) && !seen[stem] {
			seen[stem] = true
			terms = append(terms, stem)
		}
	}
	return terms
}

// Line puts text on one line, with single spaces.
func Line(text string) string { return strings.Join(strings.Fields(text), " ") }

// Any reports whether text has a word. A guard must refuse a text that has none.
func Any(text string) bool {
	for range Split(Fold(text)) {
		return true
	}
	return false
}

// Sentences yields the sentences of text, each with its closing marks and spaces.
func Sentences(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, closed, ended := 0, false, false
		for i, r := range text {
			space := unicode.IsSpace(r)
			if ended && !space {
				if !yield(text[start:i]) {
					return
				}
				start, ended = i, false
			}
			terminal := r == '.' || r == '!' || r == '?' || r >= utf8.RuneSelf && unicode.Is(unicode.Sentence_Terminal, r)
			ended = ended || r == '\n' || closed && space || terminal && r >= utf8.RuneSelf
			closed = terminal
		}
		if start < len(text) {
			yield(text[start:])
		}
	}
}
