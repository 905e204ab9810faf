package model

import (
	"math/bits"
	"unicode"

	"bailey/packages/llm"
)

// estimate guesses how many tokens text has, for where the server does not say. It errs high on prose.
func estimate(text string) int {
	thirds := 0
	for _, r := range text {
		if r == ' ' || r <= unicode.MaxASCII && unicode.IsLetter(r) {
			thirds++
		} else {
			thirds += 3
		}
	}
	return (thirds + 2) / 3
}

// fewestTokens is a low guess: one a word, or one for three characters where words have no spaces.
func fewestTokens(text string) int {
	words, ideographs, inWord := 0, 0, false
	for _, r := range text {
		letter := unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
		switch {
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			ideographs++
		case letter && !inWord:
			words++
		}
		inWord = letter
	}
	return words + ideographs/3
}

// promptWasCut reports whether a server that counted so many tokens cannot
// have read all of req. Tools are left out, since some templates drop them.
func promptWasCut(req llm.Request, counted int) bool {
	fewest, size := 0, 0
	add := func(text string) { fewest, size = fewest+fewestTokens(text), size+len(text) }
	for _, part := range req.System {
		add(part)
	}
	for _, m := range req.Messages {
		add(m.Text)
	}
	if counted < minContext/2 {
		return false // no server has so small a context: it counts in some other way
	}
	// Servers cut at a power of two, which the count then all but meets.
	atLimit := 1<<bits.Len(uint(counted-1))-counted <= 2
	return counted < fewest*9/10 || atLimit && counted < size/4
}
