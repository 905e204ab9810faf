package errands

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// worry says why a brief needs the owner's word, or returns "". It backs up
// the model that wrote the brief, and errs towards asking.
func worry(brief string, contacts []string) string {
	if !readable(brief) {
		return "it holds characters that Bailey cannot check"
	}
	text := fold(brief)
	spaced := words(text)
	switch {
	case identifies(text):
		return "it holds a number, code or e-mail address"
	case patterns().address.MatchString(patterns().noAddress.ReplaceAllString(text, "")):
		return "it holds an address"
	case names(spaced, contacts):
		return "it names someone you know"
	}
	for _, t := range terms() {
		if strings.Contains(spaced, t.text) {
			return "it touches " + t.topic
		}
	}
	return ""
}

// Scripts that topics.txt has words in. In the unspaced ones a word may begin
// anywhere: they have no spaces, or join particles and articles to the word.
var (
	spacedScripts   = []*unicode.RangeTable{unicode.Latin, unicode.Cyrillic, unicode.Devanagari, unicode.Common}
	unspacedScripts = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Arabic}
)

func unspaced(r rune) bool { return unicode.In(r, unspacedScripts...) || r == 'ー' }

// readable refuses hidden characters, unknown scripts, a word that mixes
// look-alike alphabets, and text without any word.
func readable(text string) bool {
	for _, r := range text {
		hidden := !unicode.IsGraphic(r) && r != '\n' && r != '\t' || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
		if hidden || r == utf8.RuneError || unicode.IsLetter(r) && !unspaced(r) && !unicode.In(r, spacedScripts...) {
			return false
		}
	}
	in := func(word string, script *unicode.RangeTable) bool {
		return strings.ContainsFunc(word, func(r rune) bool { return unicode.Is(script, r) })
	}
	for word := range strings.FieldsSeq(words(text)) {
		if in(word, unicode.Latin) && in(word, unicode.Cyrillic) {
			return false
		}
	}
	return strings.ContainsFunc(text, unicode.IsLetter)
}

// fold gives text one spelling: no case, accents or wide forms, one kind of
// dash and space, and for the digits of other scripts a 7.
func fold(text string) string {
	plain := strings.Map(func(r rune) rune {
		switch {
		case r >= 0x300 && r <= 0x36f, r >= 0x64b && r <= 0x65f, r == 'ـ': // accents; Arabic's vowel signs and filler
			return -1
		case unicode.Is(unicode.Dash, r):
			return '-'
		case r > unicode.MaxASCII && unicode.IsDigit(r):
			return '7'
		}
		return r
	}, norm.NFKD.String(cases.Fold().String(norm.NFKC.String(text))))
	return strings.Join(strings.Fields(norm.NFC.String(plain)), " ")
}

// words returns text's words, each between spaces. A letter of an unspaced
// script counts as a word.
func words(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case unspaced(r):
			b.WriteString(" " + string(r) + " ")
		case unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit):
			b.WriteRune(r)
		default:
			b.WriteByte(' ')
		}
	}
	return " " + strings.Join(strings.Fields(b.String()), " ") + " "
}

type compiled struct{ code, number, harmless, address, noAddress *regexp.Regexp }

var patterns = sync.OnceValue(func() compiled {
	const (
		year     = `(19|20)\d\d`
		day      = `[0-3]?\d`
		date     = year + `[-/.]` + day + `[-/.]` + day + `|` + day + `[-/.]` + day + `[-/.]` + year
		round    = `[1-9]\d{0,2}([ .,]\d\d0)?([ .,]?000)+|[1-9]\d?[.,]?\d?00|` + year
		quantity = `(` + date + `|` + round + `)`
	)
	return compiled{
		// An e-mail address or handle, an address with a query, Chinese digits, coordinates.
		code: regexp.MustCompile(`\S@\S|(^|\s)@\w|://\S*[?#]\S|\w\?\w+=|[〇零一二三四五六七八九]{6}|\d\.\d{4,}\D{1,5}\d+\.\d{4}`),
		// Digits, as the groups of a telephone, card or account number are written.
		number:    regexp.MustCompile(`\d+([-./() ]{1,3}\d+|,\d{3})*`),
		harmless:  regexp.MustCompile(`^(\d\d?( ?- ?\d\d?)? )?` + quantity + `(( ?- ?| |/)` + quantity + `)?( \d\d?)?$`),
		noAddress: regexp.MustCompile(`\b(street (food|art|market)|road (trip|bike)|wall street)`),
		address: regexp.MustCompile(strings.Join([]string{
			`\b\d{1,5}[a-z]?,? ([\pL\d.'-]+ ){1,3}(street|st|road|rd|avenue|ave|lane|ln|boulevard|blvd|terrace|crescent|parkway|marg)\b`,
			`\b\d{1,5}[a-z]? [\pL'-]{4,} (drive|dr|court|ct|close|place|way)([,.]|$)`,
			`(strasse|str\.|weg|platz|gasse|allee|damm|straat|laan|gracht|gatan|vagen|vej|katu) ?\d`,
			`\b\d{1,4}( bis)?,? (rue|avenue|boulevard|chemin|impasse|allee|quai)\b`,
			`(\b(calle|carrer|avenida|rua|viale|piazza|ulica|ul\.|jalan)|улиц\pL|вулиц\pL|ул\.|проспект|شارع) ?[\pL .'-]{1,30},? ?\d`,
			`\bvia \pL+( \pL+)?,? \d{1,3}([,.]|$)`,
			`\b(apt|apartment|flat|suite|po box|p\.o\. box)\.? ?(no\.? ?|#)?\d+[a-z]?([,.]|$)`,
			`\b[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}\b`, // a British postcode is a few houses
			`[路街道巷弄][\d一二三四五六七八九十百]+[号號]|丁目|番地|[로길] ?\d+(번|-|[ ,.]|$)`,
		}, "|")),
	}
})

// identifies reports whether folded text holds what could be an identifier.
// Dates, round amounts and the names of most products pass.
func identifies(text string) bool {
	for _, number := range patterns().number.FindAllString(text, -1) {
		if digits(number) >= 6 && !patterns().harmless.MatchString(number) {
			return true
		}
	}
	for word := range strings.FieldsSeq(words(text)) {
		n, length := digits(word), utf8.RuneCountInString(word)
		if n < length && (n >= 6 || n >= 3 && length >= 12 || length >= 32) {
			return true
		}
	}
	return patterns().code.MatchString(text)
}

func digits(text string) (n int) {
	for _, r := range text {
		if unicode.IsDigit(r) {
			n++
		}
	}
	return n
}

// names reports whether spaced holds a contact's name, or a part of it of three bytes or more.
func names(spaced string, contacts []string) bool {
	for _, contact := range contacts {
		name := fold(contact)
		for _, part := range append(strings.Fields(name), name) {
			if found := words(part); (len(part) >= 3 || part == name) && strings.TrimSpace(found) != "" && strings.Contains(spaced, found) {
				return true
			}
		}
	}
	return false
}

//go:embed topics.txt
var topics string

// A term is a word or phrase of a topic, as it would stand in the result of words.
type term struct{ topic, text string }

var terms = sync.OnceValue(func() (terms []term) {
	var topic string
	for line := range strings.Lines(topics) {
		if name, ok := strings.CutPrefix(line, "= "); ok {
			topic = strings.TrimSpace(name)
			continue
		}
		if strings.HasPrefix(line, "#") || strings.TrimSpace(line) == "" {
			continue
		}
		for entry := range strings.SplitSeq(line, ",") {
			entry = strings.TrimSpace(entry)
			text := words(fold(entry))
			if strings.HasPrefix(entry, "*") {
				text = text[1:]
			}
			if strings.HasSuffix(entry, "*") {
				text = text[:len(text)-1]
			}
			terms = append(terms, term{topic, text})
		}
	}
	return terms
})
