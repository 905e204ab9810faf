package credentials

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"bailey/packages/action"
	"bailey/packages/api"
)

// A shorter value would be found, and removed, in replies that do not hold it.
const minValue, maxValue = 6, 8 << 10

// newRecord checks what the owner gave, and mints its placeholder.
func newRecord(in api.NewSecret) (record, error) {
	target, err := action.OwnerTarget(in.Host)
	if strings.HasPrefix(in.Host, "http://") {
		err = errors.New("a secret is sent only over HTTPS: give an https address")
	}
	if err := errors.Join(err, checkName(in.Name), checkValue(in.Value), checkPlaces(in.Places), checkOAuth(in.OAuth)); err != nil {
		return record{}, err
	}
	r := record{OAuth: in.OAuth}
	r.Secret = api.Secret{Name: in.Name, Target: target, Places: in.Places, Placeholder: "bailey_" + strings.ToLower(rand.Text())}
	for i, name := range r.Headers {
		r.Headers[i] = http.CanonicalHeaderKey(name)
	}
	if in.OAuth != nil {
		r.TokenURL, r.RefreshToken = in.OAuth.TokenURL, in.Value
	} else {
		r.Value = in.Value
	}
	return r, nil
}

func checkName(name string) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	}
	if name == "" || len(name) > 64 || strings.ContainsFunc(name, odd) {
		return errors.New("name the secret with up to 64 letters, digits, dots, dashes and underscores")
	}
	return nil
}

func checkValue(value string) error {
	switch {
	case utf8.RuneCountInString(value) < minValue || len(value) > maxValue:
		return fmt.Errorf("a secret has %d to %d characters, and this one has %d", minValue, maxValue, utf8.RuneCountInString(value))
	case !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl):
		return errors.New("a secret is one line of text, with no control characters")
	case strings.TrimSpace(value) != value:
		return errors.New("the secret starts or ends with a space: remove it")
	}
	return nil
}

// framing headers say where a request goes and where it ends.
var framing = []string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Upgrade", "Trailer", "Te"}

func checkPlaces(p api.Places) error {
	for _, name := range p.Headers {
		if !httpguts.ValidHeaderFieldName(name) || slices.Contains(framing, http.CanonicalHeaderKey(name)) {
			return fmt.Errorf("%q is not a header that can hold a secret: give just its name, like X-Api-Key", name)
		}
	}
	switch all := slices.Concat(p.Headers, p.Query, p.Fields); {
	case p.Only && len(all) == 0:
		return errors.New("name a header, a query parameter or a field for the secret")
	case len(all) > 32 || slices.ContainsFunc(all, func(name string) bool { return name == "" || len(name) > 128 }):
		return errors.New("a secret has up to 32 places, each with a name of 1 to 128 bytes")
	}
	return nil
}

func checkOAuth(o *api.OAuth) error {
	if o == nil {
		return nil
	}
	u, err := url.Parse(o.TokenURL)
	if err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil || o.ClientID == "" {
		return errors.New("OAuth needs a client id and a token address like https://auth.example.com/token")
	}
	_, err = action.OwnerTarget(o.TokenURL)
	return err
}
