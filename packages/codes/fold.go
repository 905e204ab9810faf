package codes

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A text is a string in the form that the filter compares: without accents or
// invisible characters, and with all digits, spaces and dashes as in ASCII.
type text struct {
	source string
	runes  []rune  // in lower case
	cased  []rune  // the same, in their own case
	offset []int32 // of each rune in source, and then source's end
	cues   []cue   // in order
}

// fold reads the escapes of JSON as what they stand for, if source is escaped.
func fold(source string, escaped bool) *text {
	n := utf8.RuneCountInString(source)
	t := &text{source: source, runes: make([]rune, 0, n), cased: make([]rune, 0, n), offset: make([]int32, 0, n+1)}
	for i, size := 0, 0; i < len(source); i += size {
		var r rune
		if r, size = utf8.DecodeRuneInString(source[i:]); escaped && r == '\\' {
			r, size = unescape(source[i:])
		}
		if r = plain(r); r >= 0 {
			t.cased, t.runes, t.offset = append(t.cased, r), append(t.runes, unicode.ToLower(r)), append(t.offset, int32(i))
		}
	}
	t.offset = append(t.offset, int32(len(source)))
	return t
}

func unescape(s string) (r rune, size int) {
	if strings.HasPrefix(s, `\/`) {
		return '/', 2
	}
	r, _, rest, err := strconv.UnquoteChar(s, '"')
	if err != nil {
		return '\\', 1
	}
	return r, len(s) - len(rest)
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
