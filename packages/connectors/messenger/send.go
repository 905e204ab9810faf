package messenger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf16"

	"bailey/packages/api"
	"bailey/packages/connectors/account"
	"bailey/packages/ipc"
)

const (
	maxPart     = 4096 // both services' limit. Counted in UTF-16, a part is within it however they count
	maxTries    = 5
	requestTime = 90 * time.Second // more than a long poll
	maxReply    = 16 << 20
)

// A refusal is the service's word that it did not carry a request out.
type refusal struct {
	code    int
	text    string
	passing bool          // a later try may work
	after   time.Duration // but not before this
}

func (r *refusal) Error() string { return fmt.Sprintf("the service says %q (%d)", r.text, r.code) }

// refused returns the code of a refusal, or 0.
func refused(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.code
	}
	return 0
}

// exchange posts in, or with nil gets path, and decodes the reply whatever its status.
func (s *service) exchange(ctx context.Context, b *bot, path, authorization string, in, out any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	method, body := http.MethodGet, []byte(nil)
	if in != nil {
		method = http.MethodPost
		body, _ = json.Marshal(in) // maps of strings and numbers always encode
	}
	req, err := http.NewRequestWithContext(ctx, method, b.Current().URL+path, bytes.NewReader(body))
	if err != nil {
		return errors.New("that does not look like a token: paste only the token")
	}
	if req.Header.Set("Content-Type", "application/json"); authorization != "" {
		req.Header.Set("Authorization", authorization)
	}
	status, reply, err := account.Exchange(s.network, req, maxReply)
	if err == nil && json.Unmarshal(reply, out) != nil {
		err = fmt.Errorf("%s answered with status %d, and not as its API does", req.URL.Host, status)
	}
	return err
}

func (s *service) send(ctx context.Context, text string) (none ipc.None, _ error) {
	s.sending.Lock()
	defer s.sending.Unlock()
	b, err := s.bot(ctx)
	if err != nil {
		return none, err
	}
	if b.Current().Learnt.Owner == "" {
		return none, fmt.Errorf("nobody is paired yet: run `bailey connect %s --pair`", s.Kind)
	}
	for i, part := range split(text) {
		if err := s.deliver(ctx, b, part); err != nil && i > 0 { // with no code, or the first parts would be sent again
			return none, b.HideError(errors.New("only the start of the message was sent: " + err.Error()))
		} else if err != nil {
			return none, b.HideError(err)
		}
	}
	return none, nil
}

// deliver tries again only where it knows that nothing was sent: neither service can tell a second copy.
// It pauses for 1, 4, 16 and 64 seconds as Meta asks, or for as long as Telegram says.
func (s *service) deliver(ctx context.Context, b *bot, part string) error {
	for try := range maxTries {
		err, pause := s.post(ctx, b, part), time.Second<<(2*try)
		if r, ok := errors.AsType[*refusal](err); ok && r.passing {
			pause = max(pause, r.after)
		} else if ipc.Code(err) != api.CodeNotSent {
			return err
		}
		select {
		case <-s.pause(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return ipc.Errorf(api.CodeNotSent, "%s is busy, or cannot be reached", s.Kind)
}

// split cuts text into parts that fit, after a line or else a word where one ends in a part's second half.
func split(text string) (parts []string) {
	for text != "" {
		end, units := len(text), 0
		for i, r := range text {
			if units += utf16.RuneLen(r); units > maxPart {
				end = i
				break
			}
		}
		for _, gap := range []string{"\n", " "} {
			if i := strings.LastIndex(text[:end], gap); end < len(text) && i > end/2 {
				end = i + 1
				break
			}
		}
		if strings.TrimSpace(text[:end]) != "" { // both refuse a blank message
			parts = append(parts, text[:end])
		}
		text = text[end:]
	}
	return parts
}
