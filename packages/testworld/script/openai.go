package script

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"bailey/packages/llm"
)

type openAIRequest struct {
	Model    string          `json:"model"`
	Messages []openAIMessage `json:"messages"`
	Tools    []struct {
		Type     string   `json:"type"`
		Function llm.Tool `json:"function"`
	} `json:"tools"`
	MaxTokens     int  `json:"max_tokens"`
	MaxCompletion int  `json:"max_completion_tokens"`
	Stream        bool `json:"stream"`
	Options       *struct {
		Usage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type openAIMessage struct {
	Role    string         `json:"role"`
	Content *openAIContent `json:"content"`
	CallID  string         `json:"tool_call_id"`
	Calls   []struct {
		ID       string `json:"id"`
		Type     string `json:"type"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
	Reasoning string `json:"reasoning_content"`
}

func readOpenAI(body []byte) (*exchange, error) {
	var req openAIRequest
	switch err := decode(body, &req); {
	case err != nil:
		return nil, err
	case req.Options != nil && !req.Stream:
		return nil, errors.New("stream_options is only allowed when stream is true")
	case req.MaxTokens != 0 && req.MaxCompletion != 0:
		return nil, errors.New("set only one of max_tokens and max_completion_tokens")
	case req.Tools != nil && len(req.Tools) == 0:
		return nil, errors.New("tools: the array must not be empty")
	}
	x := &exchange{model: req.Model, stream: req.Stream, usage: req.Options != nil && req.Options.Usage}
	x.MaxTokens = cmp.Or(req.MaxTokens, req.MaxCompletion)
	for _, tool := range req.Tools {
		if tool.Type != "function" {
			return nil, fmt.Errorf("tools: unknown type %q", tool.Type)
		}
		x.Tools = append(x.Tools, tool.Function)
	}
	for i, m := range req.Messages {
		if err := x.addOpenAI(m); err != nil {
			return nil, fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return x, nil
}

func (x *exchange) addOpenAI(in openAIMessage) error {
	if in.Content == nil && len(in.Calls) == 0 || in.Calls != nil && len(in.Calls) == 0 {
		return errors.New("content or tool_calls is required, and tool_calls must not be empty")
	}
	content := cmp.Or(in.Content, new(openAIContent))
	if content.pictures != nil {
		return x.addPictures(in.Role, content.pictures)
	}
	m := llm.Message{Role: llm.Role(in.Role), Text: content.text, CallID: in.CallID}
	for _, c := range in.Calls {
		if c.Type != "function" || len(c.ID) > 40 {
			return errors.New("a tool call needs the type function, and an id of at most 40 characters")
		}
		m.Calls = append(m.Calls, llm.ToolCall{ID: c.ID, Name: c.Function.Name, Arguments: c.Function.Arguments})
	}
	if in.Reasoning != "" {
		m.Reasoning = Think(in.Reasoning)
	}
	switch {
	case in.Role == "system" && len(x.Messages) == 0:
		x.System = append(x.System, m.Text)
	case m.Role == llm.User || m.Role == llm.Assistant || m.Role == llm.Result:
		x.Messages = append(x.Messages, m)
	default:
		return fmt.Errorf("the role %q is not allowed here", in.Role)
	}
	return nil
}

// Think returns reasoning for an answer. It is the same when it comes back in a request.
func Think(text string) *llm.Reasoning { return &llm.Reasoning{Data: json.RawMessage(encode(text))} }

func (x *exchange) thinking() (text string) {
	if r := x.answer.Reasoning; r != nil && json.Unmarshal(r.Data, &text) != nil {
		panic("script: make reasoning with Think")
	}
	return text
}

func writeOpenAI(w http.ResponseWriter, x *exchange) {
	finish := "stop"
	if len(x.answer.Calls) > 0 {
		finish = "tool_calls"
	}
	usage := object{"prompt_tokens": x.input, "completion_tokens": x.output, "total_tokens": x.input + x.output}
	reply := func(kind string, usage any, choices ...object) object {
		return object{"id": "chatcmpl-1", "object": kind, "created": 1, "model": x.model, "choices": append([]object{}, choices...), "usage": usage}
	}
	if !x.stream {
		writeJSON(w, reply("chat.completion", usage, object{"index": 0, "message": x.openAIMessage(), "finish_reason": finish}))
		return
	}
	const kind = "chat.completion.chunk"
	for _, delta := range x.openAIDeltas() {
		writeEvent(w, "", encode(reply(kind, nil, object{"index": 0, "delta": delta, "finish_reason": nil})))
	}
	writeEvent(w, "", encode(reply(kind, nil, object{"index": 0, "delta": object{}, "finish_reason": finish})))
	if x.usage {
		writeEvent(w, "", encode(reply(kind, usage)))
	}
	writeEvent(w, "", "[DONE]")
}

func (x *exchange) openAIMessage() object {
	var calls []object
	for _, c := range x.answer.Calls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}})
	}
	return object{"role": "assistant", "content": x.answer.Text, "reasoning_content": x.thinking(), "tool_calls": calls}
}

func (x *exchange) openAIDeltas() []object {
	deltas := []object{{"role": "assistant", "content": ""}}
	for _, piece := range pieces(x.thinking()) {
		deltas = append(deltas, object{"reasoning_content": piece})
	}
	for _, piece := range pieces(x.answer.Text) {
		deltas = append(deltas, object{"content": piece})
	}
	for i, c := range x.answer.Calls {
		deltas = append(deltas, object{"tool_calls": []object{{"index": i, "id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": ""}}}})
		for _, piece := range pieces(c.Arguments) {
			deltas = append(deltas, object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
	return deltas
}
