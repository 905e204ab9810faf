package sentinel

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/audit"
)

// erase forgets the cards, grants and details of records that match. The cards
// and grants go first, since closing them writes records.
func (s *Sentinel) erase(ctx context.Context, in api.Erasure) (int, error) {
	match, err := matcher(in)
	if err != nil {
		return 0, err
	}
	if !in.DryRun {
		payee := func(host string) bool { return match(&action.Action{Target: action.Target{Host: host}}, "") }
		if err := errors.Join(s.eraseCards(match), s.ledger.Erase(payee), s.erasePayees(payee), s.forgetBrowsing(ctx)); err != nil {
			return 0, err
		}
	}
	return s.log.Erase(func(e *audit.Entry) bool { return match(&e.Action, e.Reason) }, in.DryRun)
}

// erasePayees writes no record, which would name them again.
func (s *Sentinel) erasePayees(match func(payee string) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.epoch.Add(1)
	return s.update(func(set *settings) { set.Money.Payees = without(set.Money.Payees, match) })
}

// eraseCards returns when the requests that waited at those cards have been refused on the record.
func (s *Sentinel) eraseCards(match func(*action.Action, string) bool) error {
	s.mu.Lock()
	var dropped []*card
	err := s.dropCards("its content was erased", func(c *card) bool {
		if !match(&c.action, c.view.Reason) {
			return false
		}
		dropped = append(dropped, c)
		return true
	})
	_, unended := s.endGrants(byOwner, "it was erased", func(g *grant) bool {
		a := action.Action{Target: g.Target}
		a.Job.Task = g.Task
		return match(&a, "")
	})
	s.mu.Unlock()
	return errors.Join(err, unended, s.until(s.ctx, func() bool {
		return !slices.ContainsFunc(dropped, func(c *card) bool { return c.view.Waiting > 0 })
	}))
}

// matcher returns a function that tells whether an action, or the reason given for it, is to be erased.
func matcher(in api.Erasure) (func(*action.Action, string) bool, error) {
	var phrases []string
	for _, phrase := range in.Phrases {
		phrases = append(phrases, fold(phrase))
	}
	if slices.Contains(phrases, "") || slices.Contains(in.Tasks, "") {
		return nil, errors.New("an empty phrase or task would erase everything: name one, or ask for all")
	}
	return func(a *action.Action, reason string) bool {
		texts := []string{a.Target.String(), unicodeName(a.Target.Host), a.Summary, a.Job.Title, a.Job.Request, reason, string(a.Payload)}
		return in.All || slices.Contains(in.Tasks, a.Job.Task) ||
			len(phrases) > 0 && slices.ContainsFunc(texts, func(text string) bool { return mentions(text, phrases) })
	}, nil
}

// mentions reports whether text holds a phrase, under up to three layers of escapes.
func mentions(text string, phrases []string) bool {
	for range 4 {
		folded := fold(text)
		if slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(folded, phrase) }) {
			return true
		}
		if !strings.ContainsAny(text, `%\`) {
			break
		}
		text = unescape(text)
	}
	return false
}

// fold evens out letter case and white space. A form writes a space as a plus, and a card quotes lines with >.
func fold(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == '+' || r == '>' || unicode.IsSpace(r) })
	return strings.ToLower(strings.ToUpper(strings.Join(words, " ")))
}

// unescape undoes the escapes of URLs and of JSON. Unlike the libraries'
// decoders it takes any text, such as a whole request or one that was cut.
func unescape(text string) string {
	var out []byte
	for text != "" {
		size := 1
		if b := hexAfter("%", text, 2); b >= 0 {
			out, size = append(out, byte(b)), 3
		} else if r := hexAfter(`\u`, text, 4); r >= 0 {
			size = 6
			if pair := utf16.DecodeRune(r, hexAfter(`\u`, text[6:], 4)); pair != utf8.RuneError {
				r, size = pair, 12
			}
			out = utf8.AppendRune(out, r)
		} else if i := strings.IndexByte(`"\/nrt`, text[min(1, len(text)-1)]); text[0] == '\\' && len(text) > 1 && i >= 0 {
			out, size = append(out, "\"\\/\n\r\t"[i]), 2
		} else {
			out = append(out, text[0])
		}
		text = text[size:]
	}
	return string(out)
}

// hexAfter returns the number of so many digits that follows prefix at the start of text, or -1.
func hexAfter(prefix, text string, digits int) rune {
	if rest, ok := strings.CutPrefix(text, prefix); ok && len(rest) >= digits {
		if n, err := strconv.ParseUint(rest[:digits], 16, 16); err == nil {
			return rune(n)
		}
	}
	return -1
}
