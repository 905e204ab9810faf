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
	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/machine"
)

// maxOpen is how many browsers run at once. Further errands wait.
const maxOpen = 2

type broker struct {
	book account.Book[ipc.None]
	room chan struct{}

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

func (b *broker) do(ctx context.Context, call api.FromJob[api.BrowserStep]) (string, error) {
	b.mu.Lock()
	s := b.sessions[call.Job.ID]
	b.mu.Unlock()
	if s == nil {
		return "", errEnded
	}
	return s.step(ctx, call.In)
}
