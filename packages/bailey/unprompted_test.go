package main

import (
	"context"
	"testing"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/ipc/ipctest"
	"bailey/packages/llm"
	"bailey/packages/machine"
)

func TestAnOpenChatShowsOnlyNewUnpromptedMessages(t *testing.T) {
	stored := []api.Message{
		{ID: 1, Unprompted: api.ToldNews, Message: llm.Message{Text: "old"}},
		{ID: 2, Message: llm.Message{Text: "an answer"}},
		{ID: 3, Unprompted: api.ToldReminder, Message: llm.Message{Text: "tea"}},
	}
	mux := ipc.NewMux()
	api.ChatHistory.Handle(mux, func(context.Context, api.Page) ([]api.Message, error) { return stored[:1], nil }, machine.Gateway)
	api.ChatWatch.Handle(mux, func(_ context.Context, w api.Watch, emit func(api.ChatEvent) error) (err error) {
		for i := w.After; err == nil && i < 3; i++ {
			err = emit(api.ChatEvent{Message: &stored[i]})
		}
		return err
	}, machine.Gateway)
	if got := <-unprompted(t.Context(), ipctest.As(t, machine.Gateway, mux)); got != "tea" {
		t.Errorf("it showed %q", got)
	}
}
