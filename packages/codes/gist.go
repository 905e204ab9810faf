package codes

import (
	_ "embed" // the stems
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

//go:embed stems.txt
var stemList string

var stemPoints = sync.OnceValue(func() map[string]int {
	points := map[string]int{}
	for line := range strings.Lines(stemList) {
		fields := strings.Fields(line)
		if number, err := strconv.Atoi(fields[0]); err == nil {
			for _, stem := range fields[1:] {
				points[stem] = number
			}
		}
	}
	return points
})

const (
	stemLength = 5
	gistReach  = 250 // runes on each side, so that a long footer does not drown a code
)

// A Gist is the distinct stems of some words. It tells what they are about, also
// where words.txt knows none of them. Its first is "·", which every text has.
type Gist []string

// GistOf returns the gist of a short message. The stems' points are fitted to it.
func GistOf(subject, body string) Gist {
	parts := read([]*string{&subject, &body}, true)
	return parts[1].gist(parts[0], span{0, len(parts[1].runes)})
}

// Share is what each stem counts for.
func (g Gist) Share() float64 { return 1 / math.Sqrt(float64(max(1, len(g)))) }

func (g Gist) points() int {
	sum := 0
	for _, stem := range g {
		sum += stemPoints()[stem]
	}
	return int(float64(sum) * g.Share())
}

// gist returns that of the subject and the words around s.
func (p part) gist(subject part, s span) Gist {
	stems := slices.Concat(subject.stems(span{0, gistReach}), p.stems(span{s.start - gistReach, s.end + gistReach}))
	slices.Sort(stems)
	return append(Gist{"·"}, slices.Compact(stems)...)
}

// stems returns the starts of the words in s, and each pair of letters of a script that joins its words.
func (p part) stems(s span) (out []string) {
	inWord := func(i int) bool { return i < s.end && (unicode.IsLetter(p.at(i)) || unicode.IsMark(p.at(i))) }
	next, _ := slices.BinarySearchFunc(p.addresses, s.start, func(l span, at int) int { return l.end - at })
	for i := max(0, s.start); i < min(s.end, len(p.runes)); i++ {
		if next < len(p.addresses) && i >= p.addresses[next].start {
			i, next = max(i, p.addresses[next].end-1), next+1
			continue
		}
		switch start := i; {
		case !inWord(i):
		case joined(p.at(i)):
			if inWord(i+1) && joined(p.at(i+1)) {
				out = append(out, string(p.runes[i:i+2]))
			}
		default:
			for inWord(i+1) && !joined(p.at(i+1)) {
				i++
			}
			out = append(out, string(p.runes[start:min(i+1, start+stemLength)]))
		}
	}
	return out
}

// joined reports whether r is of Thai or a script of East Asia.
func joined(r rune) bool { return r >= 0xe00 }
