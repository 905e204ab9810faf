package gateway

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/ipc"
)

const (
	setupLife  = 30 * time.Minute
	maxTouched = 1 << 20 // bytes of an argument that a touch covers
)

// A touchNeeded is a refusal that carries the challenge for the second try.
type touchNeeded struct {
	Message string          `json:"error"`
	Code    string          `json:"code"`
	Options json.RawMessage `json:"options"`
}

func (t *touchNeeded) Error() string { return t.Message }

// confirm lets a browser make a call that is not a daily one only with a
// passkey's signature over this token, this call and this argument.
func (g *Gateway) confirm(r *http.Request) error {
	browser := sessionOf(r.Context())
	if browser == nil || isDaily(r.URL.Path) {
		return nil
	}
	s, err := g.state()
	if err != nil {
		return err
	}
	argument, err := peekArgument(r)
	if err != nil {
		return err
	}
	waived := s.stamps.left(r.Header.Get(api.SetupHeader), "setup", browser.token) > 0
	switch r.URL.Path {
	case api.CardAnswer.Path():
		if waived, err = g.lightAnswer(r.Context(), argument); err != nil {
			return err
		}
	case api.Pause.Path():
		waived = waived || string(bytes.TrimSpace(argument)) == "true"
	case api.BrowserWatch.Path():
		var w api.Watching
		waived = waived || json.Unmarshal(argument, &w) == nil && !w.TakeOver
	}
	if waived {
		return nil
	}
	return s.touched(r, "touch", browser.token, r.URL.Path, fmt.Sprintf("%x", sha256.Sum256(argument)))
}

func (s *state) touched(r *http.Request, purpose ...string) error {
	if answer := r.Header.Get(api.TouchHeader); answer != "" {
		s.logins.mu.Lock()
		defer s.logins.mu.Unlock()
		if s.signer([]byte(answer), purpose...) == nil {
			return ipc.Errorf(ipc.Forbidden, "the passkey's touch was not for this, or came too late: try again")
		}
		return s.logins.save()
	}
	passkeys := s.logins.passkeysAt(origin(r))
	if len(passkeys) == 0 {
		return ipc.Errorf(api.CodeNoPasskey, "this needs a passkey, and none was made at this address. "+
			"Log in again with `bailey open` or `bailey devices pair` and add one, or use the `bailey` command")
	}
	options, err := s.challenge(origin(r), passkeys, purpose...)
	if err != nil {
		return err
	}
	return &touchNeeded{"this needs a touch of your passkey", api.CodeTouch, options}
}

// peekArgument returns the line that the service will read, and leaves the body whole.
func peekArgument(r *http.Request) ([]byte, error) {
	limited := &io.LimitedReader{R: r.Body, N: maxTouched}
	rest := bufio.NewReader(limited)
	line, err := rest.ReadBytes('\n')
	if err != nil && (limited.N == 0 || !errors.Is(err, io.EOF)) {
		return nil, fmt.Errorf("read the request, which from a browser may have up to %d MiB: %w", maxTouched>>20, err)
	}
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(line), rest, r.Body), r.Body}
	return line, nil
}

// lightAnswer reports whether an answer can neither pay nor outlast a day. A chat need
// never end, so an answer for one does. A card's ID covers its class, and whether it is
// Lasting. Sentinel allows a step that may place an order only with NoOrder, which no
// budget checks.
func (g *Gateway) lightAnswer(ctx context.Context, argument []byte) (bool, error) {
	var a api.Answer
	if err := json.Unmarshal(argument, &a); err != nil {
		return false, fmt.Errorf("read the request: %w", err)
	}
	if !a.Allow {
		return true, nil
	}
	cards, err := api.Cards.Do(ctx, g.Services, ipc.None{})
	if err != nil {
		return false, err
	}
	i := slices.IndexFunc(cards, func(c api.Card) bool { return c.ID == a.ID })
	if i < 0 {
		return false, ipc.Errorf(api.CodeNoCard, "that card was answered or withdrawn")
	}
	d, err := time.ParseDuration(string(a.For))
	brief := err == nil && d <= 24*time.Hour || slices.Contains([]api.Lifetime{"", api.Once, api.ForTask, "1d"}, a.For)
	return brief && !a.NoOrder && cards[i].Class != action.Pay && !cards[i].Lasting, nil
}
