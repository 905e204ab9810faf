package browser

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
)

const (
	framePace = 400 * time.Millisecond
	frameTime = 20 * time.Second // a page that is being replaced may never give its picture
)

// handover is the card with which an errand asks for the owner's help.
func handover(why string) api.Effect {
	return api.Effect{Summary: "Take over the browser: the errand needs your help", Text: "Open the app's browser page, take over and do what is needed. " +
		"Then hand back, and allow this card. What you do there passes no budget.\n\nThe errand says: " + clip.Line(why, 500)}
}

func (b *broker) list(context.Context, ipc.None) ([]api.OpenBrowser, error) {
	b.mu.Lock()
	sessions := maps.Clone(b.sessions)
	b.mu.Unlock()
	list := []api.OpenBrowser{}
	for _, id := range slices.Sorted(maps.Keys(sessions)) {
		s := sessions[id]
		s.owning.Lock()
		list = append(list, api.OpenBrowser{ID: id, Title: s.errand.Title, Site: s.errand.Site, Task: s.errand.Task, TakenOver: s.takenOver})
		s.owning.Unlock()
	}
	return list, nil
}

var errNotOpen = errors.New("that browser has ended")

func (b *broker) watch(ctx context.Context, in api.Watching, emit func(api.Screen) error) error {
	s, err := b.session(in.ID)
	if err != nil {
		return errNotOpen
	}
	if in.TakeOver {
		if err := s.await(ctx); err != nil {
			return err
		}
		defer s.handBack(context.WithoutCancel(ctx))
		if err := s.setWire(ctx, api.Wire{Open: true, Hold: s.errand.ID}); err != nil {
			return err
		}
		s.owning.Lock()
		s.takenOver = true
		s.owning.Unlock()
	}
	return s.show(ctx, emit)
}

// show sends the screen whenever it has changed, until the browser ends.
func (s *session) show(ctx context.Context, emit func(api.Screen) error) error {
	for last := (api.Screen{}); ; {
		patient, cancel := context.WithTimeout(ctx, frameTime)
		now, err := s.Screen(patient)
		if cancel(); err == nil && (now.URL != last.URL || !bytes.Equal(now.JPEG, last.JPEG)) {
			if last, err = now, emit(now); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.Gone():
			return nil
		case <-time.After(framePace):
		}
	}
}

// handBack shuts the wire before the errand has its turn again.
func (s *session) handBack(ctx context.Context) {
	s.owning.Lock()
	defer s.owning.Unlock()
	s.takenOver = false
	s.HideTyped()
	s.Note("The owner has used the browser meanwhile.")
	s.helped()
	_ = s.setWire(ctx, api.Wire{}) // or the browser has been ended
	<-s.turn
}

// helped follows the owner's help. That may have signed in, also with no key
// pressed here: by a code on the screen, or a prompt on their phone.
func (s *session) helped() {
	if s.mandate != nil {
		s.mandate.stage, s.mandate.chat = signedIn, nil
	}
}

func (b *broker) input(ctx context.Context, in api.Input) (none ipc.None, _ error) {
	s, err := b.session(in.ID)
	if err != nil {
		return none, errNotOpen
	}
	s.owning.Lock()
	defer s.owning.Unlock()
	switch {
	case !s.takenOver:
		return none, errors.New("take the browser over first")
	case in.Kind == "text" && s.mandate == nil:
		return none, errors.New("this errand has no mandate, so it takes only your clicks: if you signed in, it could act as you without asking")
	}
	ctx, cancel := context.WithTimeout(ctx, frameTime)
	defer cancel()
	return none, s.Input(ctx, in)
}
