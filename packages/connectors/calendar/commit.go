package calendar

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"bailey/packages/api"
	"bailey/packages/ics"
	"bailey/packages/ipc"
)

// A form is one write to a server.
type form struct {
	Account string
	URL     string // of the event, or with no ETag of the calendar that gets a new one
	ETag    string // of the version that the card was made from
	Data    string // empty to delete
	Done    string // what the agent is told
}

var errChanged = errors.New("nothing was done: someone has changed or removed the event meanwhile. List the events again")

func (s *service) commit(ctx context.Context, f form) (string, error) {
	account, err := s.book.Get(ctx, f.Account)
	if err != nil {
		return "", err
	}
	a := s.session(account)
	if err := a.write(ctx, f); err != nil {
		return "", a.HideError(err)
	}
	return f.Done, nil
}

func (a *session) write(ctx context.Context, f form) error {
	method, header, uid := http.MethodDelete, http.Header{"If-Match": {f.ETag}}, rand.Text()
	if f.ETag == "" {
		f.URL, header = f.URL+uid+".ics", http.Header{"If-None-Match": {"*"}}
	} else if err := a.unchanged(ctx, f); err != nil {
		return err
	}
	if f.Data != "" {
		calendars, err := ics.Parse([]byte(f.Data), "VCALENDAR")
		if err != nil {
			return err
		}
		ics.Stamp(calendars[0], uid, time.Now())
		method, f.Data = http.MethodPut, calendars[0].String()
		header.Set("Content-Type", "text/calendar; charset=utf-8")
	}
	u, err := url.Parse(f.URL)
	if err == nil {
		err = a.permit(u)
	}
	if err != nil {
		return err
	}
	switch r, _, err := a.send(ctx, method, u, header, f.Data); {
	case err != nil || r.status >= http.StatusInternalServerError:
		return ipc.Errorf(api.CodeUnknown, "the outcome is unknown: the server's answer was lost, or it failed. Do not try again: list the events to see whether it happened")
	case r.status == http.StatusPreconditionFailed:
		return errChanged
	case r.failure() != nil:
		return fmt.Errorf("nothing was done: %w", r.failure())
	}
	return nil
}

// unchanged asks for the event's version, since a server whose ETags are not
// well formed may also ignore If-Match.
func (a *session) unchanged(ctx context.Context, f form) error {
	found, err := a.properties(ctx, f.URL, "0", "<getetag/>")
	if err != nil && !errors.Is(err, errGone) {
		return fmt.Errorf("nothing was done: %w", err)
	}
	if len(found) != 1 || one(found[0].ETag) != f.ETag {
		return errChanged
	}
	return nil
}
