package turns

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
	"bailey/packages/llm"
	"bailey/packages/tool"
)

// What one turn may use.
const (
	maxSteps   = 60       // replies
	maxStored  = 16 << 20 // bytes of messages
	maxDraft   = 1 << 20
	maxReports = 10
	maxCallID  = 256
)

// An openCall is stored, and has no result yet.
type openCall struct {
	llm.ToolCall
	used bool
}

func (s *session) tell(context.Context, ipc.None) (api.Prompt, error) {
	return s.prompt, nil // the job started with its labels
}

func (s *session) draft(ctx context.Context, _ ipc.None) (none ipc.None, err error) {
	s.room.change(func() { s.room.draft = nil })
	for events := json.NewDecoder(ipc.Body(ctx)); err == nil; {
		var e llm.Event
		switch err = events.Decode(&e); {
		case errors.Is(err, io.EOF):
			return none, nil
		case err == nil && e.Notice != "":
			err = s.relay(e.Notice)
		}
		if err == nil && !s.room.write(e.Text) {
			err = fmt.Errorf("the answer is over %d MiB", maxDraft>>20)
		}
	}
	return none, err
}

// relay passes on to the owner what the model connector told the agent.
func (s *session) relay(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reports++; s.reports > maxReports {
		return nil
	}
	r := report{text, s.agent.Labels()}
	return s.store(s.ctx, nil, notice("Note: "+r.Error()+".", r.labels))
}

// stamp returns m with the labels that the agent has now, after m was received.
// It needs s.mu.
func (s *session) stamp(m llm.Message) (api.Message, error) {
	encoded, err := json.Marshal(m)
	if s.stored += len(encoded); s.stored > maxStored {
		err = fmt.Errorf("the turn has written over %d MiB", maxStored>>20)
	}
	return api.Message{Message: m, Labels: s.agent.Labels()}, err
}

func (s *session) reply(_ context.Context, reply llm.Reply) (none ipc.None, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.answered || len(s.calls) > 0 || s.replies >= s.prompt.Steps {
		return none, errors.New("no reply is due")
	}
	said := reply.Message
	calls, err := check(said)
	if err != nil {
		return none, err
	}
	m, err := s.stamp(llm.Message{Role: llm.Assistant, Text: said.Text, Calls: said.Calls, Reasoning: said.Reasoning})
	if err != nil {
		return none, err
	}
	messages := []api.Message{m}
	if reply.Cut && len(calls) == 0 {
		messages = append(messages, notice(cutShort, m.Labels))
	}
	return none, s.store(s.ctx, func() {
		s.room.draft, s.room.steps = nil, steps(said.Calls)
		s.calls, s.answered = calls, len(calls) == 0
		if s.replies++; s.answered {
			s.finish()
		}
	}, messages...)
}

// check refuses a reply that no provider would take back, and returns its calls by ID.
func check(m llm.Message) (map[string]*openCall, error) {
	if len(m.Calls) > api.MaxCalls || len(m.Calls) == 0 && strings.TrimSpace(m.Text) == "" {
		return nil, fmt.Errorf("a reply needs text, or up to %d calls", api.MaxCalls)
	}
	calls := map[string]*openCall{}
	for _, call := range m.Calls {
		if call.ID == "" || len(call.ID) > maxCallID || calls[call.ID] != nil {
			return nil, errors.New("each call needs a short ID of its own")
		}
		calls[call.ID] = &openCall{ToolCall: call}
	}
	return calls, nil
}

// use runs a call as it was stored, so that nothing runs without a record, or twice.
func (s *session) use(_ context.Context, id string) (used api.Used, err error) {
	s.mu.Lock()
	call := s.calls[id]
	due := call != nil && !call.used
	if due {
		call.used = true
	}
	s.mu.Unlock()
	if !due {
		return used, errors.New("that call is not due")
	}
	show := func(p llm.Picture) { used.Picture = p }
	text, labels, err := tool.Use(s.ctx, s.tools, call.Name, tool.Call{ID: id, Job: s.info, Labels: s.agent.Labels(), Arguments: call.Arguments, Show: show})
	if used.Text = clip.Middle(text, api.MaxResult); err != nil {
		used.Error = clip.Middle(err.Error(), api.MaxResult)
	}
	if _, err := s.agent.Add(labels); err != nil {
		return api.Used{}, err
	}
	return used, nil
}

func (s *session) result(_ context.Context, result llm.Message) (llm.Message, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := result.CallID
	if s.calls[id] == nil {
		return llm.Message{}, errors.New("no result is due for that call")
	}
	failed := result.Failed
	result = tool.Result(id, result.Text, nil, api.MaxResult)
	result.Failed = failed
	if len(s.calls) == 1 {
		// A card outlives a request that Sentinel's restart cut off. The turn
		// waits for it here, as it would have in the tool.
		answers, labels, err := s.answers(s.ctx)
		if err == nil && answers != "" {
			_, err = s.agent.Add(labels)
		}
		if err != nil {
			return llm.Message{}, err
		}
		result.Text += answers
	}
	m, err := s.stamp(result)
	if err != nil {
		return llm.Message{}, err
	}
	return result, s.store(s.ctx, func() {
		delete(s.calls, id)
		s.room.steps = slices.DeleteFunc(s.room.steps, func(step api.Step) bool { return step.CallID == id })
	}, m)
}
