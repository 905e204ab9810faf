// Package browser is the broker between errands and Chromium. It alone speaks
// the DevTools protocol, and gives each errand a browser of its own.
package browser

import (
	"context"
	"errors"
	"net"
	"sync"

	"bailey/packages/api"
	"bailey/packages/connectors/account"
	"bailey/packages/connectors/browser/driver"
	"bailey/packages/connectors/browser/logins"
	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/machine"
)

// maxOpen is how many browsers run at once. Further errands wait.
const maxOpen = 2

type broker struct {
	book   account.Book[ipc.None]
	logins logins.Keeper
	room   chan struct{}

	mu       sync.Mutex
	sessions map[uint64]*session // by errand
}

// Main runs the connector.
func Main(l net.Listener) error {
	b := &broker{room: make(chan struct{}, maxOpen), sessions: map[uint64]*session{}}
	b.book.Services, b.book.Try, b.book.Changed = ipc.Local(), try, b.closeAll
	mux := ipc.NewMux()
	b.book.Routes(mux, api.BrowserConnect)
	ipc.Stream[api.FromJob[ipc.None], ipc.None](api.BrowserOpen).Handle(mux, b.open, machine.Sentinel)
	ipc.Call[api.FromJob[api.BrowserStep], string](api.BrowserDo).Handle(mux, b.do, machine.Sentinel)
	account.HandleEffect(mux, ipc.Call[api.FromJob[api.BrowserStep], string](api.BrowserAsk), b.prepare, b.commit)
	b.logins.Routes(mux, b.book.Services, func() { b.closeAll("") })
	return ipc.Serve(l, mux)
}

func try(ctx context.Context, _ *account.Account[ipc.None]) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_, err := start(ctx, job.Origin{Title: "a trial of the browser"})
	return err
}

func (b *broker) closeAll(string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.sessions {
		s.job.Kill()
	}
}

// open keeps a browser for an errand until that hangs up.
func (b *broker) open(ctx context.Context, call api.FromJob[ipc.None], ready func(ipc.None) error) error {
	select {
	case b.room <- struct{}{}:
		defer func() { <-b.room }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if _, err := b.book.Get(ctx, ""); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := start(ctx, call.Job.Origin)
	if err != nil {
		return err
	}
	s.labels = call.Labels
	if _, err := s.job.Add(s.labels); err != nil {
		return err
	}
	if call.Job.Site != "" {
		login, err := b.logins.Get(ctx, call.Job.Site, call.Job.User)
		if err != nil {
			return err
		}
		s.mandate = &mandate{Browser: s.Browser, login: login}
	}
	b.mu.Lock()
	b.sessions[call.Job.ID] = s
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.sessions[call.Job.ID] == s {
			delete(b.sessions, call.Job.ID)
		}
	}()
	if err := ready(ipc.None{}); err != nil {
		return err
	}
	<-s.Gone()
	return errEnded
}

var errEnded = errors.New("the browser has ended: the next step starts a new one, with no page open")

// with runs work on an errand's browser.
func (b *broker) with(errand uint64, work func(*session) error) error {
	b.mu.Lock()
	s := b.sessions[errand]
	b.mu.Unlock()
	if s == nil {
		return errEnded
	}
	return s.run(work)
}

// step does one verb, and returns the page.
func (b *broker) step(ctx context.Context, errand uint64, part int, verb func(*session) error) (page string, err error) {
	err = b.with(errand, func(s *session) (err error) {
		if err = verb(s); err == nil {
			page, err = s.Snapshot(ctx, part)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return page, nil
}

func (b *broker) do(ctx context.Context, call api.FromJob[api.BrowserStep]) (string, error) {
	if call.In.Verb == "pay" {
		return b.pay(ctx, call)
	}
	return b.step(ctx, call.Job.ID, call.In.Part, func(s *session) error {
		if s.mandate != nil {
			return s.mandate.unasked(ctx, call.In)
		}
		return verb(ctx, s.Browser, call.In)
	})
}

// A form is a step, and the page on which the owner saw it.
type form struct {
	Errand uint64
	Step   api.BrowserStep
	Page   driver.Page
}

func (b *broker) prepare(ctx context.Context, call api.FromJob[api.BrowserStep]) (api.Effect, form, error) {
	var effect api.Effect
	f := form{Errand: call.Job.ID, Step: call.In}
	chromium, err := b.book.Get(ctx, "")
	if err != nil {
		return effect, f, err
	}
	err = b.with(f.Errand, func(s *session) (err error) {
		if s.mandate == nil {
			return errors.New("this errand has no mandate")
		}
		if f.Page, err = s.Look(ctx); err == nil {
			effect, err = s.mandate.card(ctx, f.Step, f.Page)
		}
		return err
	})
	effect.Account = chromium.Name
	return effect, f, err
}

func (b *broker) commit(ctx context.Context, f form) (string, error) {
	return b.step(ctx, f.Errand, f.Step.Part, func(s *session) error {
		if now, err := s.Look(ctx); err != nil {
			return err
		} else if now != f.Page || s.mandate == nil {
			return errors.New("the page has changed since the owner saw it, so nothing was done: read it again")
		}
		return s.mandate.approved(ctx, f.Step)
	})
}
