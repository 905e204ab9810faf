package memory

import "context"

// Gated runs work of the rest of the store, with a context that ends when a
// forgetting begins. None starts until that is over.
func (m *Memory) Gated(ctx context.Context, work func(context.Context) error) error {
	return m.gate.do(ctx, work)
}
