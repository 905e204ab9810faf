package browser

import (
	"context"
	"errors"

	"bailey/packages/api"
	"bailey/packages/connectors/browser/driver"
	"bailey/packages/ipc"
)

var (
	errNeedsCard = ipc.Errorf(api.CodeNeedsCard, "the owner must approve that step")
	errChanged   = errors.New("the page has changed since the owner saw it, so nothing was done: read it again")
	errNoMandate = errors.New("only an errand with a mandate can do that")
)

// do does a step that needs no card of its own.
func (b *broker) do(ctx context.Context, call api.FromJob[api.BrowserStep]) (string, error) {
	s, err := b.session(call.Job.ID)
	switch in := call.In; {
	case err != nil:
		return "", err
	case in.Verb == "handover":
		return "", errNeedsCard
	case s.mandate == nil:
		return s.step(ctx, in, func() error { return s.verb(ctx, in) })
	case in.Verb == "pay":
		return s.mandate.pay(ctx, call)
	default:
		return s.step(ctx, in, func() error { return s.mandate.unasked(ctx, in) })
	}
}

// A scene is what a step would act on.
type scene struct {
	Page            driver.Page
	Element, Button driver.Facts // of the step's references, where it has them
}

// A form is a step, and what the owner saw of it.
type form struct {
	Errand uint64
	Step   api.BrowserStep
	Scene  scene
	Mailed api.MailedCode // the very code whose mail the card names
}

func (b *broker) prepare(ctx context.Context, call api.FromJob[api.BrowserStep]) (effect api.Effect, f form, _ error) {
	f = form{Errand: call.Job.ID, Step: call.In}
	chromium, err := b.book.Get(ctx, "")
	if err != nil {
		return effect, f, err
	}
	s, err := b.session(f.Errand)
	if err != nil {
		return effect, f, err
	}
	err = s.run(ctx, func() (err error) {
		switch {
		case f.Step.Verb == "handover":
			effect = handover(f.Step.Text)
		case s.mandate == nil:
			return errNoMandate
		default:
			if effect, err = s.mandate.card(ctx, &f); err != nil {
				return err
			}
		}
		screen, err := s.Screen(ctx)
		effect.Account, effect.Once, effect.Screenshot = chromium.Name, true, screen.JPEG
		return err
	})
	return effect, f, err
}

func (b *broker) commit(ctx context.Context, f form) (string, error) {
	s, err := b.session(f.Errand)
	if err != nil {
		return "", err
	}
	return s.step(ctx, f.Step, func() error {
		if f.Step.Verb == "handover" {
			s.helped()
			return nil
		} else if s.mandate == nil {
			return errNoMandate
		}
		return s.mandate.approved(ctx, f)
	})
}
