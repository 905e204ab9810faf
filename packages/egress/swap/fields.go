package swap

import (
	"bytes"
	"encoding/json"
	"errors"
	"mime"
	"net/url"
	"slices"
	"strings"
)

func (b *Binding) body(r Request, value func(string) string) ([]byte, error) {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	isForm, isJSON := kind == "application/x-www-form-urlencoded", strings.HasSuffix(kind, "json")
	switch {
	case r.Partial && (isForm || isJSON):
		return nil, errors.New("this host takes its secret in a field, so a form or JSON body must be checked whole: send at most 1 MiB, with no pause")
	case isForm:
		swapped, err := form(string(r.Body), "field", b.fields, value)
		return []byte(swapped), err
	case isJSON && json.Valid(r.Body):
		return b.object(r.Body, "", value)
	}
	return r.Body, nil
}

// form swaps in a query or a form, and leaves every other byte as it is.
func form(text, kind string, places map[string][]string, value func(string) string) (string, error) {
	pairs := strings.Split(text, "&")
	for i, pair := range pairs {
		rawName, v, _ := strings.Cut(pair, "=")
		name, _ := url.QueryUnescape(rawName) // a bad one is empty, and so no place
		switch allowed, isPlace := places[strings.ToLower(name)]; {
		case slices.Contains(allowed, v):
			pairs[i] = rawName + "=" + strings.ReplaceAll(url.QueryEscape(value(v)), "+", "%20")
		case isPlace && v != "":
			return "", foreign(kind, name)
		}
	}
	return strings.Join(pairs, "&"), nil
}

// object swaps in valid JSON whose fields are named from prefix on, and leaves
// every other byte as it is.
func (b *Binding) object(text []byte, prefix string, value func(string) string) ([]byte, error) {
	dec := json.NewDecoder(bytes.NewReader(text))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return text, nil
	}
	var out []byte
	copied := 0
	for dec.More() {
		token, _ := dec.Token() // Decode repeats its error
		var member json.RawMessage
		if err := dec.Decode(&member); err != nil {
			return nil, err
		}
		name, _ := token.(string)
		swapped, err := b.member(member, prefix+strings.ToLower(name), value)
		if err != nil {
			return nil, err
		}
		end := int(dec.InputOffset())
		out, copied = append(append(out, text[copied:end-len(member)]...), swapped...), end
	}
	return append(out, text[copied:]...), nil
}

func (b *Binding) member(text []byte, path string, value func(string) string) ([]byte, error) {
	if allowed, isPlace := b.fields[path]; isPlace {
		var v string
		switch err := json.Unmarshal(text, &v); {
		case err == nil && v == "":
			return text, nil
		case slices.Contains(allowed, v):
			return json.Marshal(value(v))
		}
		return nil, foreign("field", path)
	}
	for place := range b.fields {
		if strings.HasPrefix(place, path+".") {
			return b.object(text, path+".", value)
		}
	}
	return text, nil
}
