package index

import (
	"strings"

	"bailey/packages/store/words"
)

// traits say what kind of text a document is.
type traits uint8

const (
	asks     traits = 1 << iota // it has a question
	endsAsk                     // it ends with one
	dates                       // it says when something happened
	personal                    // its speaker tells of themselves
	removed
	embedded
)

var (
	timeWords = words.Set(`yesterday today tonight tomorrow ago last next recently since week weeks weekend month months year years
		monday tuesday wednesday thursday friday saturday sunday
		january february march april june july august september october november december`)
	firstPerson = words.Set(`i my we our`)
)

func traitsOf(word string) traits {
	switch {
	case timeWords()[word]:
		return dates
	case len(word) <= 3 && firstPerson()[word]:
		return personal
	}
	return 0
}

func traitsOfEnd(folded string) traits {
	switch {
	case strings.HasSuffix(strings.TrimSpace(folded), "?"):
		return asks | endsAsk
	case strings.Contains(folded, "?"):
		return asks
	}
	return 0
}
