package account

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"bailey/packages/ipc"
)

// A Key is an account's secret. It is empty where the service needs none.
type Key string

const (
	maxKey   = 8 << 10
	maxError = 600 // characters
	hidden   = "[key]"

	// Shorter keys are fillers such as "ollama", for servers that check
	// none. Hiding those in answers would garble ordinary words.
	shortestSecret = 8
)

// ParseKey checks a key as the owner pasted it.
func ParseKey(text string) (Key, error) {
	text = strings.TrimSpace(text)
	if len(text) > maxKey || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("that does not look like a key: paste only the key, on one line, without spaces")
	}
	return Key(text), nil
}

// forms returns the spellings in which a server may echo k.
func (k Key) forms() []string {
	if len(k) < shortestSecret {
		return nil
	}
	key := string(k)
	quoted, _ := json.Marshal(key) // a string always encodes
	forms := []string{key, url.QueryEscape(key), string(quoted[1 : len(quoted)-1]), strings.ReplaceAll(key, "/", `\/`)}
	// A login encodes the key between other bytes. These are the letters that depend on the key alone.
	for before := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), key...))
		forms = append(forms, encoded[(before*8+5)/6:(before+len(key))*8/6])
	}
	return forms
}

// Hide returns text without k.
func (k Key) Hide(text string) string {
	for _, form := range k.forms() {
		text = strings.ReplaceAll(text, form, hidden)
	}
	return text
}

// HideError returns err as one short line without k. Only its code is kept.
func (k Key) HideError(err error) error {
	if err == nil {
		return nil
	}
	text := []rune(strings.Join(strings.Fields(k.Hide(err.Error())), " "))
	if len(text) > maxError {
		text = append(text[:maxError], '…')
	}
	return &ipc.Error{Code: ipc.Code(err), Message: string(text)}
}

// A Hider hides a key in text that arrives in pieces.
type Hider struct {
	Key  Key
	held string
}

// Next returns what can be passed on. It holds back an end that may be the start of the key.
func (h *Hider) Next(piece string) string {
	text := h.Key.Hide(h.held + piece)
	safe := len(text)
	for _, form := range h.Key.forms() {
		for i := max(0, len(text)-len(form)); i < safe; i++ {
			if strings.HasPrefix(form, text[i:]) {
				safe = i
			}
		}
	}
	h.held = text[safe:]
	return text[:safe]
}

// Rest returns what was held back, once the text is known to be whole.
func (h *Hider) Rest() string { return h.held }
