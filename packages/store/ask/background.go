package ask

import (
	"context"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/llm"
)

// Background returns the owner's model on the background's share of the
// tokens, which are counted under loop. It gives way to every chat.
func Background(services *ipc.Client, loop string) Model {
	return func(ctx context.Context, request llm.Request) (llm.Reply, error) {
		return ipc.Retry(ctx, func() (reply llm.Reply, err error) {
			err = api.ModelBackground.Do(ctx, services, api.Background{Loop: loop, Request: request}, func(e llm.Event) error {
				if e.Reply != nil {
					reply = *e.Reply
				}
				return nil
			})
			return reply, err
		})
	}
}
