// Package scrub removes real values from what a server sends back: as they
// are, escaped for URLs, JSON or HTML, or inside base64.
package scrub

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

// A Secret is a value of at least four bytes, and what stands for it.
type Secret struct {
	Value, Placeholder string
}

// A Set is the secrets to remove. A nil Set removes nothing.
type Set struct {
	patterns []pattern
	folded   []string       // the values in lower case
	shortest int            // no shorter text holds a value
	firsts   []byte         // the bytes with which a match can start
	pairs    [256][4]uint64 // and as bits, what can follow each
}

// New returns the set of these secrets.
func New(secrets []Secret) *Set {
	s := &Set{shortest: 1 << 30}
	for _, secret := range secrets {
		s.patterns = append(s.patterns, patterns(secret)...)
		s.folded = append(s.folded, strings.ToLower(secret.Value))
		s.shortest = min(s.shortest, len(secret.Value))
	}
	for _, p := range s.patterns {
		for _, first := range p.chars[0] {
			for _, second := range p.chars[1] {
				s.mayStart(first + second)
			}
		}
	}
	return s
}

func (s *Set) mayStart(text string) {
	if !slices.Contains(s.firsts, text[0]) {
		s.firsts = append(s.firsts, text[0])
	}
	for _, c := range []byte{text[1], text[1] ^ 0x20} {
		s.pairs[text[0]][c/64] |= 1 << (c % 64)
	}
}

// String returns text with placeholders for the values in it.
func (s *Set) String(text string) string {
	if s == nil || len(text) < s.shortest {
		return text
	}
	var out strings.Builder
	_, _ = s.clean(&out, []byte(text), false, true) // a Builder does not fail
	return out.String()
}

// In reports whether a value is in a name whose letter case was changed.
func (s *Set) In(name string) bool {
	if s == nil || len(name) < s.shortest {
		return false
	}
	name = strings.ToLower(name)
	return slices.ContainsFunc(s.folded, func(value string) bool { return strings.Contains(name, value) })
}

// clean writes data to w without the values. Unless it is the last data, it
// stops where a value may be starting, and returns the rest.
func (s *Set) clean(w io.Writer, data []byte, keepLength, last bool) (rest []byte, err error) {
	var room [16]int
	candidates := room[:0]
	for _, first := range s.firsts {
		candidates = append(candidates, s.candidate(data, 0, first))
	}
	written, at := 0, slices.Min(candidates)
	for at < len(data) {
		n, placeholder, open := s.longest(data[at:])
		if open && !last {
			break
		}
		if n > 0 {
			if keepLength || placeholder == "" {
				placeholder = strings.Repeat("x", n)
			}
			if _, err := w.Write(append(slices.Clip(data[written:at]), placeholder...)); err != nil {
				return nil, err
			}
			written = at + n
		}
		for i, from := 0, at+max(n, 1); i < len(candidates); i++ {
			if candidates[i] < from {
				candidates[i] = s.candidate(data, from, s.firsts[i])
			}
		}
		at = slices.Min(candidates)
	}
	if written < at {
		_, err = w.Write(data[written:at])
	}
	return data[at:], err
}

// candidate returns the next place where a match could start with first, or len(data).
func (s *Set) candidate(data []byte, from int, first byte) int {
	for follows := &s.pairs[first]; ; {
		i := bytes.IndexByte(data[from:], first)
		if i < 0 {
			return len(data)
		}
		if from += i + 1; from == len(data) || follows[data[from]/64]&(1<<(data[from]%64)) != 0 {
			return from - 1
		}
	}
}

func (s *Set) longest(data []byte) (longest int, placeholder string, open bool) {
	for i := range s.patterns {
		n, more := s.patterns[i].match(data)
		if open = open || more; n > longest {
			longest, placeholder = n, s.patterns[i].placeholder
		}
	}
	return longest, placeholder, open
}

// A Writer cleans a stream. It holds back only bytes that may be the start of a value.
type Writer struct {
	To  io.Writer
	Set *Set // may be changed between writes
	// KeepLength masks a value with x's instead of its placeholder, which
	// keeps binary formats intact.
	KeepLength bool

	held []byte
}

func (w *Writer) Write(p []byte) (int, error) {
	if w.Set == nil {
		return w.To.Write(p)
	}
	data := p
	if len(w.held) > 0 {
		w.held = append(w.held, p...)
		data = w.held
	}
	rest, err := w.Set.clean(w.To, data, w.KeepLength, false)
	w.held = append(w.held[:0], rest...)
	return len(p), err
}

// End writes what was held back. Do not call it for a stream that was cut.
func (w *Writer) End() (err error) {
	if len(w.held) > 0 {
		_, err = w.Set.clean(w.To, w.held, w.KeepLength, true)
		w.held = w.held[:0]
	}
	return err
}
