package memory

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"bailey/instance"
	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/llm"
)

// bytesPerToken errs towards too many tokens, and is about right for Chinese.
const bytesPerToken = 3

var errMalformed = errors.New("the model's answer was of no use, so nothing was changed")

// ask puts one question to the model, which has no tools.
func (m *Memory) ask(ctx context.Context, prompt, input string) (string, error) {
	request := llm.Request{System: []string{instance.Prompt(prompt)}, Messages: []llm.Message{{Role: llm.User, Text: input}}}
	var reply llm.Reply
	err := api.ModelChat.Do(ctx, m.Services, request, func(e llm.Event) error {
		if e.Reply != nil {
			reply = *e.Reply
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	text := strings.TrimSpace(reply.Message.Text)
	if text == "" || reply.Cut {
		return "", fmt.Errorf("%w: it was empty or cut short", errMalformed)
	}
	return text, nil
}

// room returns how many bytes of material one question may hold.
func (m *Memory) room(ctx context.Context) (int, error) {
	const most = 32 << 10 // models overlook more in longer input
	model, err := api.ModelGet.Do(ctx, m.Services, ipc.None{})
	return min(most, max(model.Context*bytesPerToken/2, 1024)), err
}
