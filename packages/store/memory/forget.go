package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"bailey/packages/api"
)

// Forget carries out what the owner has confirmed.
func (m *Memory) Forget(ctx context.Context, request api.Forgetting) (api.Receipt, error) {
	id, err := m.forgetter.Order(ctx, request, m.Now())
	if err != nil {
		return api.Receipt{}, err
	}
	ctx = context.WithoutCancel(ctx)
	_, failure := m.forgetter.Resume(ctx)
	receipts, err := m.forgetter.Receipts(ctx)
	if i := slices.IndexFunc(receipts, func(r api.Receipt) bool { return r.ID == id && r.Done }); i >= 0 {
		return receipts[i], nil
	}
	return api.Receipt{}, fmt.Errorf("not finished: %w. Bailey keeps trying, and `bailey memory receipts` shows when it is done", errors.Join(failure, err))
}

// resumeForgetting finishes what a crash cut short, or what a card confirmed.
func (m *Memory) resumeForgetting(ctx context.Context) error {
	receipts, err := m.forgetter.Resume(ctx)
	for _, r := range receipts {
		err = errors.Join(err, m.Notify(ctx, r.String()))
	}
	return err
}

func (m *Memory) hold(ctx context.Context) (func(), error) {
	resume, err := m.Hold(ctx)
	if err != nil {
		return nil, err
	}
	open := m.gate.close()
	return func() {
		open()
		resume()
		m.wakeEmbed.raise() // and so rebuild the index
	}, nil
}

func (m *Memory) erased(ctx context.Context) error {
	m.searcher.Reset()
	return m.writeViews(ctx)
}
