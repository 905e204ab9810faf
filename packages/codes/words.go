package codes

import (
	_ "embed" // the word lists
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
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
	tamed // a word for a code, in the name of a harmless one
)

var sections = map[string]kind{
	"confirm": confirm, "own": own, "count": count, "use": enter | loose, "link": pointer, "hush": hush | guard, "robot": robot, "topic": topic, "unit": unit,
	"secret": secret, "code": code, "entry": entry, "guard": guard, "enter": enter, "keep": keep | topic, "holder": keep, "aside": aside, "filler": filler,
}

// A node is a place in the tree of all phrases, a letter a level.
type node struct {
	next  map[rune]*node
	kinds [2][2]kind // of the phrases that end here, by whether a word may go on before and after them
}

var phrases = sync.OnceValue(func() *node {
	root := &node{}
	var section kind
	for line := range strings.Lines(wordList) {
		switch line[0] {
		case '#', '\n':
		case '[':
			section = sections[line[1:strings.IndexByte(line, ']')]]
		default:
			for phrase := range strings.SplitSeq(strings.TrimSpace(line), ", ") {
				root.add(phrase, section)
			}
		}
	}
	return root
})

func (n *node) add(phrase string, k kind) {
	letters := fold(strings.Trim(phrase, "*")).runes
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

// A text is a string in the form that the filter compares: without accents or
// invisible characters, and with all digits, spaces and dashes as in ASCII.
type text struct {
	source string
	runes  []rune  // in lower case
	cased  []rune  // the same, in their own case
	offset []int32 // of each rune in source, and then source's end
	cues   []cue   // in order
}

func fold(source string) *text {
	n := utf8.RuneCountInString(source)
	t := &text{source: source, runes: make([]rune, 0, n), cased: make([]rune, 0, n), offset: make([]int32, 0, n+1)}
	for i, r := range source {
		if r = plain(r); r >= 0 {
			t.cased, t.runes, t.offset = append(t.cased, r), append(t.runes, unicode.ToLower(r)), append(t.offset, int32(i))
		}
	}
	t.offset = append(t.offset, int32(len(source)))
	return t
}

// unmarked holds what Unicode does not take apart.
var unmarked = map[rune]rune{'’': '\'', 'ł': 'l', 'Ł': 'L', 'ı': 'i', 'đ': 'd', 'Đ': 'D', 'ø': 'o', 'Ø': 'O', 'ς': 'σ', 'ی': 'ي', 'ک': 'ك'}

// plain returns -1 for a character that does not count.
func plain(r rune) rune {
	switch {
	case r == '\t':
		return ' '
	case r < utf8.RuneSelf:
		return r
	case unicode.Is(unicode.Cf, r), r >= 0x300 && r < 0x370, r == 0xfe0f, r == 0x20e3:
		return -1
	case unicode.IsSpace(r):
		return ' '
	case unicode.Is(unicode.Pd, r):
		return '-'
	case unmarked[r] != 0:
		return unmarked[r]
	case unicode.IsDigit(r):
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	case r < 0x530, r >= 0x1e00 && r < 0x2000, r >= 0xff00 && r < 0xff5f:
		r, _ = utf8.DecodeRuneInString(norm.NFKD.String(string(r)))
	}
	return r
}

// at returns a line break outside the text.
func (t *text) at(i int) rune {
	if i < 0 || i >= len(t.runes) {
		return '\n'
	}
	return t.runes[i]
}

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
	t.tame()
	for i, c := range t.cues { // "confirm your account", in any order and with any words between
		if s := t.sentence(c.span, 35); c.kind&confirm != 0 && t.within(s)&own != 0 {
			t.cues[i].kind |= entry
		}
	}
}

func (t *text) wordEnd(i int) int {
	for limit := i + 20; i < limit && spaced(t.at(i-1)) && spaced(t.at(i)); {
		i++
	}
	return i
}

// tame turns "code" in "postal code", "código de descuento" and "postcode" into the name of a harmless number.
func (t *text) tame() {
	for i, c := range t.cues {
		if c.kind&code == 0 {
			continue
		}
		for _, k := range t.around(c.span, 30) {
			before := k.start <= c.start && (k.end > c.start || t.joins(k.end, c.start))
			after := k.start >= c.end && t.joins(c.end, k.start)
			compound := k.start < c.start && t.wordEnd(k.end) >= c.end
			if k.kind&keep != 0 && k.kind&code == 0 && (before || after || compound) {
				t.cues[i].kind = keep | tamed | k.kind&topic
			}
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
			if c.start == i && c.kind&filler != 0 {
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
