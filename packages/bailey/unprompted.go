package main

import (
	"context"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

// unprompted sends the reminders and news that come from now on. It is only a
// hint: `bailey chat --history` has them all.
func unprompted(ctx context.Context, client *ipc.Client) <-chan string {
	texts := make(chan string)
	newest, err := api.ChatHistory.Do(ctx, client, api.Page{Limit: 1})
	if err != nil {
		return texts
	}
	var watch api.Watch
	if len(newest) > 0 {
		watch.After = newest[0].ID
	}
	pass := func(e api.ChatEvent) error {
		if e.Message == nil || e.Message.Unprompted == "" {
			return nil
		}
		watch.After = e.Message.ID
		select {
		case texts <- e.Message.Text:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	go func() {
		_, _ = ipc.Retry(ctx, func() (ipc.None, error) { return ipc.None{}, api.ChatWatch.Do(ctx, client, watch, pass) })
	}()
	return texts
}
