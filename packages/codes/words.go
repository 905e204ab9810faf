package codes

import (
	_ "embed" // the word lists
	"slices"
	"strings"
	"sync"
	"unicode"
)

//go:embed words.txt
var wordList string

// A kind is a set of the sections of words.txt.
type kind uint32

const (
	secret kind = 1 << iota
	code
	entry
	guard
	enter
	keep
	aside
	filler
	confirm
	own
	count
	loose
	pointer
	robot
	topic
	unit
	hush
	lapse
	unasked
	deal
	dial
	notice
	yours
	copula
	bare // "the code" or "your code": no word says of what

	// plainly are the cues that say outright that a message is about getting in.
	plainly = secret | code | entry
	// hints are the cues of which a message about getting in has some, however it is worded.
	hints = plainly | guard | enter | confirm | own | robot | hush | lapse | unasked
)

// A section is a kind of word, which speaks for a secret ("+"), against one ("-"), or only helps to read others.
type section struct {
	name    string
	kind    kind
	leaning string
}

var sections = []section{
	{"secret", secret, "+"}, {"code", code, "+"}, {"bare code", bare, "+"}, {"entry", entry, "+"}, {"guard", guard, "+"}, {"lapse", lapse, "+"},
	{"hush", hush, "+"}, {"unasked", unasked, "+"}, {"enter", enter, "+"}, {"use", loose, "+"}, {"confirm", confirm, "+"},
	{"own", own, "+"}, {"link", pointer, "+"}, {"robot", robot, "+"},
	{"keep", keep, "-"}, {"topic", topic, "-"}, {"count", count, "-"}, {"deal", deal, "-"}, {"dial", dial, "-"}, {"notice", notice, "-"}, {"aside", aside, "-"},
	{"unit", unit, ""}, {"filler", filler, ""}, {"copula", copula, ""}, {"yours", yours, ""},
}

// A node is a place in the tree of all phrases, a letter a level.
type node struct {
	next  map[rune]*node
	kinds [2][2]kind // of the phrases that end here, by whether a word may go on before and after them
}

var phrases = sync.OnceValue(func() *node {
	root := &node{}
	var current kind
	for line := range strings.Lines(wordList) {
		switch line[0] {
		case '#', '\n':
		case '[':
			current = 0
			for name := range strings.FieldsSeq(line[1:strings.IndexByte(line, ']')]) {
				current |= sections[slices.IndexFunc(sections, func(s section) bool { return s.name == name })].kind
			}
		default:
			for phrase := range strings.SplitSeq(strings.TrimSpace(line), ", ") {
				root.add(phrase, current)
			}
		}
	}
	return root
})

func (n *node) add(phrase string, k kind) {
	letters := fold(strings.Trim(phrase, "*"), false).runes
	for _, r := range letters {
		if n.next == nil {
			n.next = map[rune]*node{}
		}
		if n.next[r] == nil {
			n.next[r] = &node{}
		}
		n = n.next[r]
	}
	n.kinds[bit(phrase[0] == '*' || !spaced(letters[0]))][bit(strings.HasSuffix(phrase, "*") || !spaced(letters[len(letters)-1]))] |= k
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// spaced reports whether r is a letter of a script whose words stand apart: Latin, Greek or Cyrillic.
func spaced(r rune) bool { return r < 0x530 && unicode.IsLetter(r) }

// A span is the runes from start up to end.
type span struct{ start, end int }

// A cue is a known phrase in a text.
type cue struct {
	span
	kind kind
}

// findCues notes the phrases of t. A hyphen counts as a space.
func (t *text) findCues() {
	for start := range t.runes {
		n, inside := phrases(), spaced(t.at(start-1))
		for end := start + 1; end <= len(t.runes); end++ {
			r := t.runes[end-1]
			if r == '-' || r == '_' {
				r = ' '
			}
			if n = n.next[r]; n == nil {
				break
			}
			var k kind
			for before := bit(inside); before < 2; before++ {
				for after := bit(spaced(t.at(end))); after < 2; after++ {
					k |= n.kinds[before][after]
				}
			}
			if k != 0 {
				t.cues = append(t.cues, cue{span{start, t.wordEnd(end)}, k})
			}
		}
	}
	t.qualify()
	for i, c := range t.cues { // "confirm your account", in any order and with any words between
		if s := t.sentence(c.span, 35); c.kind&confirm != 0 && t.within(s)&own != 0 {
			t.cues[i].kind |= entry
		}
	}
}

// dropFieldNames forgets the word for a code in the name of a JSON field, such as
// "nextPageToken" or "code", unless it names a secret by itself.
func (t *text) dropFieldNames() {
	t.cues = slices.DeleteFunc(t.cues, func(c cue) bool {
		return c.kind&code != 0 && c.kind&secret == 0 && t.at(c.end) == '"' && t.at(c.end+1) == ':'
	})
}

func (t *text) wordEnd(i int) int {
	for limit := i + 20; i < limit && spaced(t.at(i-1)) && spaced(t.at(i)); {
		i++
	}
	return i
}

// qualify reads each word for a code with its neighbour: "postal code" and "código de descuento"
// name a harmless number, "login code" a secret, and "your code" a code of nothing else.
func (t *text) qualify() {
	for i, c := range t.cues {
		if c.kind&code == 0 {
			continue
		}
		var beside kind
		for _, k := range t.around(c.span, 30) {
			before := k.start <= c.start && (k.end > c.start || t.joins(k.end, c.start))
			after := k.start >= c.end && t.joins(c.end, k.start)
			compound := k.start < c.start && t.wordEnd(k.end) >= c.end
			if k.kind&code == 0 && (before || after || compound) {
				beside |= k.kind
			}
		}
		switch {
		case beside&keep != 0 && beside&(secret|entry) == 0 && (beside&(topic|deal) != 0 || t.near(c.span, 80, 80)&(entry|hush|unasked|lapse) == 0):
			t.cues[i].kind = beside & (keep | topic | deal)
		case beside&(entry|hush) != 0:
			t.cues[i].kind |= secret
		case !spaced(t.at(c.start-1)) && (beside&(yours|enter|loose|guard) != 0 || t.sentence(c.span, 2).start == c.start):
			t.cues[i].kind |= bare
		}
	}
}

// joins reports whether at most a short word like "de" lies between two places on a line.
func (t *text) joins(from, to int) bool {
	return to-from <= 5 && !strings.ContainsAny(string(t.runes[from:to]), ":.,\n(0123456789") && t.onlyFiller(from, to)
}

// onlyFiller reports whether nothing but punctuation and words like "number" lies between two places.
func (t *text) onlyFiller(from, to int) bool {
	others := 0
	for i := from; i < to; i++ {
		for _, c := range t.around(span{i, i}, 0) {
			if c.start == i && c.kind&(filler|copula) != 0 {
				i = max(i, c.end)
			}
		}
		switch r := t.at(i); {
		case i >= to:
		case spaced(r), unicode.IsDigit(r), r == '。', r == ',':
			return false
		case unicode.IsLetter(r):
			others++
		}
	}
	return others <= 4 // 番号は, 번호는
}
