package model

import (
	"context"
	"errors"
	"sync"
	"time"

	"bailey/packages/api"
	"bailey/packages/llm"
)

var errGaveWay = errors.New("it gave way to a chat")

// A lane keeps background calls out of a chat's way. A small computer answers
// one call at a time, and a provider counts both against one rate.
type lane struct {
	rest time.Duration // after a chat's call, in which its turn will likely make the next

	mu      sync.Mutex
	chats   int
	ended   time.Time
	clear   context.Context // ends when a chat's call begins; nil from then until the rest is over
	giveWay context.CancelCauseFunc
	changed chan struct{} // closed and replaced when a chat's call ends
}

// take breaks off every background call, and keeps the lane until leave is called.
func (l *lane) take() (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.chats++; l.clear != nil {
		l.giveWay(errGaveWay)
		l.clear = nil
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.chats, l.ended = l.chats-1, time.Now()
		close(l.changed)
		l.changed = make(chan struct{})
	}
}

// await returns, once the lane is free, a context that ends when it is taken.
func (l *lane) await(ctx context.Context) (context.Context, error) {
	for {
		l.mu.Lock()
		var rested <-chan time.Time
		if left := l.rest - time.Since(l.ended); l.chats == 0 && left > 0 {
			rested = time.After(left)
		} else if l.chats == 0 && l.clear == nil {
			l.clear, l.giveWay = context.WithCancelCause(context.Background())
		}
		free, changed := l.clear, l.changed
		l.mu.Unlock()
		if free != nil {
			return free, nil
		}
		select {
		case <-changed:
		case <-rested:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (s *service) chat(ctx context.Context, req llm.Request, emit func(llm.Event) error) error {
	defer s.lane.take()()
	return s.answer(ctx, "", req, emit)
}

// background begins again each time that it has given way, so it passes on only the whole reply.
func (s *service) background(ctx context.Context, in api.Background, emit func(llm.Event) error) error {
	if in.Loop == "" {
		return errors.New("name the loop that the call is for")
	}
	for {
		free, err := s.lane.await(ctx)
		if err != nil {
			return err
		}
		var reply *llm.Reply
		try, cancel := context.WithCancelCause(ctx)
		stop := context.AfterFunc(free, func() { cancel(errGaveWay) })
		err = s.answer(try, in.Loop, in.Request, func(e llm.Event) error {
			if e.Reply != nil {
				reply = e.Reply
			}
			return nil
		})
		undisturbed := stop()
		cancel(nil)
		if err == nil {
			return emit(llm.Event{Reply: reply})
		} else if undisturbed {
			return err
		}
	}
}
