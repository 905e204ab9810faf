package codes

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// wrapWidth is the shortest line that a mailer may have broken inside a link.
const wrapWidth = 60

func inLink(r rune) bool { return r > ' ' && r <= '~' && !strings.ContainsRune(`<>"`, r) || spaced(r) }

// links finds the addresses in t, with a scheme or without.
func (t *text) links() (out []span) {
	for i := 0; i < len(t.runes); i++ {
		if !alphanumeric(t.runes[i]) {
			continue
		}
		end := i
		for alphanumeric(t.at(end)) || t.at(end) == '.' || t.at(end) == '-' {
			end++
		}
		host := string(t.runes[i:end])
		scheme := t.at(end) == ':' && t.at(end+1) == '/' && t.at(end+2) == '/'
		if scheme || (t.at(end) == '/' || t.at(end) == '?') && strings.Contains(host, ".") && spaced(t.at(end-1)) && spaced(t.at(end-2)) {
			end = t.linkEnd(i)
			out = append(out, span{i, end})
		}
		i = end
	}
	return out
}

func (t *text) linkEnd(start int) int {
	end := start
	for piece := start; ; piece = end {
		for inLink(t.at(end)) {
			end++
		}
		rest := span{end + 1, end + 1}
		for inLink(t.at(rest.end)) {
			rest.end++
		}
		if end-piece < wrapWidth || t.at(end) != '\n' || rest.end == rest.start || t.at(rest.end) != '\n' && t.at(rest.end) != '>' ||
			!t.hasDigit(rest) || strings.Contains(string(t.runes[rest.start:rest.end]), "://") {
			break
		}
		end++
	}
	for strings.ContainsRune(".,;:!?)]'*", t.at(end-1)) {
		end--
	}
	return end
}

// dropCues forgets the words inside links, which say nothing about the text around them.
func (t *text) dropCues(links []span) {
	t.cues = slices.DeleteFunc(t.cues, func(c cue) bool {
		for len(links) > 0 && links[0].end <= c.start {
			links = links[1:]
		}
		return len(links) > 0 && links[0].start <= c.start
	})
}

var (
	entryPath  = pattern(`reset|passw|pwd|magic|log[-_]?[io]n|sign[-_]?(in|on)|verif|activat|recover|unlock|oobcode|(^|[^a-z])(o?auth[0-9n]?|authenticate|authorize|sso|otp|session)([^a-z]|$)|confirm(ation)?[-_/]?(e?mail|account|token)|(e?mail|account|users?)[-_/]?confirm`)
	asidePath  = pattern(`unsub|opt[-_]?out|preferences|/j/\d{9}`)
	secretName = pattern(`[?&#;][a-z_]*(token|code|key|otp|ticket|secret|nonce|hash|sig)=[^&]{4}`)
	campaign   = pattern(`(?i)[?&]utm_[a-z]+=[^&]*`)
)

// letsIn judges a link. It must carry something that cannot be guessed, and its
// own words, those before it, or the subject must speak of getting into an account.
func (t *text) letsIn(l span, m message) bool {
	address, path := t.target(l)
	lower := strings.ToLower(path)
	size := longestOpaque(path)
	if secretName().MatchString(lower) {
		size = max(size, 16)
	}
	if size < 5 {
		return false
	}
	if entryPath().MatchString(strings.ToLower(address)) && size >= 8 && !asidePath().MatchString(lower) {
		return true
	}
	label := t.label(l)
	line := t.line(l, 60)
	switch {
	case asidePath().MatchString(lower):
		return false
	case label&(entry|secret) != 0, t.foreign(l):
		return true
	case label&aside != 0:
		return false
	case m.subject&(entry|secret) != 0, m.subject&code != 0 && m.all&(entry|guard) != 0:
		return size >= 8 || t.alone(l)
	}
	wide := t.near(l, 200, 160)
	announced := t.within(span{t.sinceLink(l.start-160, l.start), l.start})&entry != 0 || wide&guard != 0 && wide&(entry|own) != 0 && wide&(entry|keep) != keep
	announced = announced || m.links == 1 && (wide|m.subject)&(own|confirm) != 0 && (wide|m.subject)&keep == 0
	announced = announced || wide&(pointer|guard|keep) == pointer|guard
	return size >= 8 && (announced && label&keep == 0 || t.near(l, 0, line.end-l.end)&entry != 0)
}

// target returns a link without its scheme, and what follows its host.
func (t *text) target(l span) (address, path string) {
	address = string(t.cased[l.start:l.end])
	for range 2 { // a click counter holds the real address as a parameter
		if inner, err := url.PathUnescape(address); err == nil {
			address = inner
		}
	}
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	return address, campaign().ReplaceAllString(address[max(0, strings.IndexAny(address, "/?#")):], "?")
}

// label returns the kinds of cue in the words that lead to a link: its own
// sentence, or if it stands alone, the line above. They end at an earlier link.
func (t *text) label(l span) kind {
	end := t.before(l.start)
	for end >= 0 && t.runes[end] == '<' {
		end = t.before(end)
	}
	if end < 0 {
		return 0
	}
	s := t.sentence(span{end, end}, 140)
	if t.alone(l) {
		s = t.line(span{end, end}, 200)
	}
	return t.within(span{t.sinceLink(s.start, end), end + 1})
}

// sinceLink returns the place of the last link between two places, or else the first of them.
func (t *text) sinceLink(from, to int) int {
	for to > from && (t.at(to) != '/' || t.at(to-1) != '/') {
		to--
	}
	return to
}

// longestOpaque returns the length of the longest piece of path that is no word.
func longestOpaque(path string) (size int) {
	for piece := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune("/?&=#;,", r) }) {
		if slices.ContainsFunc(strings.FieldsFunc(piece, func(r rune) bool { return strings.ContainsRune("-_.+", r) }), opaque) {
			size = max(size, len(piece))
		}
	}
	return size
}

func opaque(piece string) bool {
	if len(piece) < 4 || year().MatchString(piece) {
		return false
	}
	capitals := 0
	for _, r := range piece[1:] {
		capitals += bit(unicode.IsUpper(r))
	}
	return strings.ContainsFunc(piece, digit) || capitals >= 2 || len(piece) >= 20 || len(piece) >= 6 && !strings.ContainsAny(piece, "aeiou")
}
