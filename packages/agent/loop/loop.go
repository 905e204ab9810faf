// Package loop asks the model, runs the tools that it calls, and asks again,
// until the model answers.
package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/llm"
	"bailey/packages/tool"
)

// A record is told of each step before the loop goes on from it.
type record interface {
	// draft calls write, and shows what that emits in place of the last draft.
	draft(ctx context.Context, write func(emit func(llm.Event) error) error) error
	reply(ctx context.Context, reply llm.Reply) error
	result(ctx context.Context, result llm.Message) (llm.Message, error)
}

type loop struct {
	api.Prompt
	connectors *ipc.Client
	tools      []tool.Tool
	record     record
}

const (
	lastStep = "\n\n[No steps are left. Call no more tools: answer now with what you have, and say what is missing.]"
	maxTries = 4 // for one reply, when the prompt is too long or the answer empty
)

var errEmpty = errors.New("the model gave an empty answer")

// run returns the model's answer.
func (l *loop) run(ctx context.Context) (string, error) {
	l.Tools = tool.Definitions(l.tools)
	for left := l.Steps - 1; left >= 0; left-- {
		reply, err := l.next(ctx)
		if err == nil {
			err = l.record.reply(ctx, reply)
		}
		if err != nil || len(reply.Message.Calls) == 0 {
			return reply.Message.Text, err
		}
		results, err := l.use(ctx, reply.Message.Calls)
		if err != nil {
			return "", err
		}
		if left == 1 {
			results[len(results)-1].Text += lastStep
		}
		l.Messages = slices.Concat(l.Messages, []llm.Message{reply.Message}, results)
		dropOldPictures(l.Messages)
	}
	return "", errors.New("the model kept calling tools until no steps were left")
}

// next gets the model's next reply.
func (l *loop) next(ctx context.Context) (reply llm.Reply, err error) {
	for range maxTries {
		request := l.Request
		if request.Messages, err = fit(l.Messages, room(l.Prompt)); err != nil {
			return reply, err
		}
		reply, err = ipc.Retry(ctx, func() (llm.Reply, error) { return l.ask(ctx, request) })
		switch {
		case ipc.Code(err) == api.CodeTooLong:
			l.Context = overhead(request) + tokens(request.Messages...)/2
		case !errors.Is(err, errEmpty):
			return reply, err
		}
	}
	return reply, err
}

func (l *loop) ask(ctx context.Context, request llm.Request) (reply llm.Reply, err error) {
	err = l.record.draft(ctx, func(emit func(llm.Event) error) error {
		return api.ModelChat.Do(ctx, l.connectors, request, func(e llm.Event) error {
			if e.Reply != nil {
				reply, e.Reply = *e.Reply, nil
			}
			return emit(e)
		})
	})
	switch m := reply.Message; {
	case err != nil || len(m.Calls) > 0 || strings.TrimSpace(m.Text) != "":
		return reply, err
	case reply.Cut:
		return reply, errors.New("the model used up its tokens before it began to answer")
	}
	return reply, errEmpty
}

// use runs calls side by side, and returns their results in the same order.
func (l *loop) use(ctx context.Context, calls []llm.ToolCall) ([]llm.Message, error) {
	if len(calls) > api.MaxCalls {
		return nil, fmt.Errorf("the model made over %d calls at once", api.MaxCalls)
	}
	results := make([]llm.Message, len(calls))
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(api.MaxParallel)
	for i, call := range calls {
		running.Go(func() (err error) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			var picture llm.Picture
			show := func(p llm.Picture) { picture = p }
			text, _, err := tool.Use(ctx, l.tools, call.Name, tool.Call{ID: call.ID, Arguments: call.Arguments, Show: show})
			results[i], err = l.record.result(ctx, tool.Result(call.ID, text, err, api.MaxResult))
			results[i].Picture = picture
			return err
		})
	}
	return results, running.Wait()
}
