// Package calendar is the connector for calendars and contacts: CalDAV, CardDAV
// and read-only ICS addresses. It keeps no copy of them on disk.
package calendar

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"bailey/packages/api"
	"bailey/packages/connectors/account"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

type service struct {
	book *account.Book[api.CalendarSetting]

	mu       sync.Mutex
	sessions map[string]*session // by account
}

// New returns the connector's routes. web follows no redirect.
func New(services *ipc.Client, web *http.Client) http.Handler {
	s := &service{sessions: map[string]*session{}}
	s.book = &account.Book[api.CalendarSetting]{Services: services, Web: web, Try: s.try, Changed: s.drop}
	mux := ipc.NewMux()
	s.book.Routes(mux, api.CalendarConnect)
	api.CalendarEvents.Handle(mux, s.events, machine.Sentinel)
	api.CalendarComing.Handle(mux, s.coming, machine.Sentinel)
	api.CalendarFree.Handle(mux, s.free, machine.Sentinel)
	api.CalendarContacts.Handle(mux, s.contacts, machine.Sentinel)
	api.CalendarNames.Handle(mux, s.names, machine.Sentinel)
	account.HandleEffect(mux, api.CalendarCreate, s.create, s.commit)
	account.HandleEffect(mux, api.CalendarMove, s.move, s.commit)
	account.HandleEffect(mux, api.CalendarCancel, s.cancel, s.commit)
	return mux
}

// A session is an account, and what is remembered of its server.
type session struct {
	*account.Account[api.CalendarSetting]
	web *http.Client

	layout remembered[layout]
	people remembered[[]contact]
	feed   remembered[[]object]
}

func (s *service) try(ctx context.Context, a *account.Account[api.CalendarSetting]) error {
	trial := &session{Account: a, web: s.book.Web}
	if !a.Setting.Feed {
		_, err := trial.discover(ctx)
		return err
	}
	if !a.ReadOnly {
		return errors.New("an ICS address can only be read")
	}
	_, err := trial.readFeed(ctx)
	return err
}

func (s *service) drop(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, name)
}

func (s *service) session(a *account.Account[api.CalendarSetting]) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.sessions[a.Name]; old == nil || old.Account != a {
		s.sessions[a.Name] = &session{Account: a, web: s.book.Web}
	}
	return s.sessions[a.Name]
}

// gather reads from all accounts side by side. One that fails does not hide the
// others: its error is returned beside their results, and the owner is told once.
func gather[T any](ctx context.Context, s *service, read func(*session) ([]T, error)) (all []T, err error) {
	accounts, err := s.book.All(ctx)
	if err != nil || len(accounts) == 0 {
		_, err = s.book.Get(ctx, "") // it says what to do
		return nil, err
	}
	results, failures := make([][]T, len(accounts)), make([]error, len(accounts))
	var reading sync.WaitGroup
	for i, a := range accounts {
		reading.Go(func() {
			var err error
			if results[i], err = read(s.session(a)); err != nil {
				failures[i] = a.HideError(fmt.Errorf("the account %s cannot be read: %w", a.Name, err))
			}
		})
	}
	reading.Wait()
	for _, result := range results {
		all = append(all, result...)
	}
	return all, errors.Join(failures...)
}

// report tells the owner of a failure that they can mend, or that the account works again.
func (a *session) report(ctx context.Context, err error) {
	for _, known := range []error{errLogin, errUnreachable, errGone} {
		if errors.Is(err, known) && ctx.Err() == nil {
			a.Report(ctx, known.Error())
		}
	}
	if err == nil {
		a.Report(ctx, "")
	}
}
