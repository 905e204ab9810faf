package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"

	"bailey/packages/llm"
)

type anthropicRequest struct {
	Model    string `json:"model"`
	System   blocks `json:"system"`
	Messages []struct {
		Role    llm.Role `json:"role"`
		Content blocks   `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"input_schema"`
	} `json:"tools"`
	MaxTokens int  `json:"max_tokens"`
	Stream    bool `json:"stream"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	CallID    string          `json:"tool_use_id"`
	Content   blocks          `json:"content"`
	Failed    bool            `json:"is_error"`
	Thinking  string          `json:"thinking"`
	Signature string          `json:"signature"`
	Source    *struct {
		Type  string      `json:"type"`
		Media string      `json:"media_type"`
		Data  llm.Picture `json:"data"`
	} `json:"source"`
	Cache *struct {
		Type string `json:"type"`
	} `json:"cache_control"`
}

// blocks may be written as one string.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return decode(data, (*[]block)(b))
	}
	*b = blocks{{Type: "text"}}
	return json.Unmarshal(data, &(*b)[0].Text)
}

func (b blocks) breakpoints() (n int) {
	for _, block := range b {
		if block.Cache != nil {
			n++
		}
	}
	return n
}

func sign(thinking string) string { return fmt.Sprint("sig", crc32.ChecksumIEEE([]byte(thinking))) }

func readAnthropic(body []byte) (*exchange, error) {
	var req anthropicRequest
	if err := decode(body, &req); err != nil {
		return nil, err
	}
	if req.MaxTokens == 0 {
		return nil, errors.New("max_tokens: field required")
	}
	x := &exchange{model: req.Model, stream: req.Stream, Request: llm.Request{MaxTokens: req.MaxTokens}}
	for _, b := range req.System {
		if b.Type != "text" || blank(b.Text) {
			return nil, errors.New("system: blocks must be text, and not blank")
		}
		x.System = append(x.System, b.Text)
	}
	for _, tool := range req.Tools {
		x.Tools = append(x.Tools, llm.Tool{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema})
	}
	breakpoints := req.System.breakpoints()
	for i, m := range req.Messages {
		if err := x.addAnthropic(m.Role, m.Content); err != nil {
			return nil, fmt.Errorf("messages.%d: %w", i, err)
		}
		breakpoints += m.Content.breakpoints()
	}
	if breakpoints > 4 {
		return nil, errors.New("at most 4 blocks may have cache_control")
	}
	return x, nil
}

func (x *exchange) addAnthropic(role llm.Role, content blocks) error {
	if role != llm.User && role != llm.Assistant || len(content) == 0 {
		return errors.New("a message needs the role user or assistant, and content")
	}
	m := llm.Message{Role: role}
	for _, b := range content {
		switch {
		case b.Type == "text" && !blank(b.Text):
			m.Text += b.Text
		case b.Type == "tool_use" && toolName.MatchString(b.ID):
			m.Calls = append(m.Calls, llm.ToolCall{ID: b.ID, Name: b.Name, Arguments: string(b.Input)})
		case b.Type == "thinking" && b.Signature == sign(b.Thinking) && b.Cache == nil:
			m.Reasoning = Think(b.Thinking)
		case b.Type == "tool_result" && role == llm.User && m.Text == "":
			result := llm.Message{Role: llm.Result, CallID: b.CallID, Failed: b.Failed}
			for _, part := range b.Content {
				if result.Text += part.Text; part.Type == "image" && part.Source != nil && part.Source.Type == "base64" && part.Source.Media == "image/jpeg" {
					result.Picture = part.Source.Data
				}
			}
			x.Messages = append(x.Messages, result)
		default:
			return fmt.Errorf("a %q block is unknown, blank, out of place or malformed", b.Type)
		}
	}
	if role == llm.Assistant || m.Text != "" || m.Calls != nil {
		x.Messages = append(x.Messages, m)
	}
	return nil
}

// A part is a block of an answer: whole, and as a stream sends it.
type part struct {
	whole, start object
	deltas       []object
}

func (x *exchange) anthropicParts() []part {
	deltas := func(kind, field, text string) (out []object) {
		for _, piece := range pieces(text) {
			out = append(out, object{"type": kind, field: piece})
		}
		return out
	}
	var parts []part
	if t := x.thinking(); t != "" {
		parts = append(parts, part{
			object{"type": "thinking", "thinking": t, "signature": sign(t)}, object{"type": "thinking", "thinking": "", "signature": ""},
			append(deltas("thinking_delta", "thinking", t), object{"type": "signature_delta", "signature": sign(t)}),
		})
	}
	if t := x.answer.Text; t != "" {
		parts = append(parts, part{object{"type": "text", "text": t}, object{"type": "text", "text": ""}, deltas("text_delta", "text", t)})
	}
	for _, c := range x.answer.Calls {
		use := func(input any) object { return object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": input} }
		parts = append(parts, part{use(json.RawMessage(c.Arguments)), use(object{}), deltas("input_json_delta", "partial_json", c.Arguments)})
	}
	return parts
}

func writeAnthropic(w http.ResponseWriter, x *exchange) {
	stop := "end_turn"
	if len(x.answer.Calls) > 0 {
		stop = "tool_use"
	}
	message := func(content []object, stop any, output int) object {
		return object{"id": "msg_1", "type": "message", "role": "assistant", "model": x.model, "content": content,
			"stop_reason": stop, "usage": object{"input_tokens": x.input, "output_tokens": output}}
	}
	content := []object{}
	if !x.stream {
		for _, p := range x.anthropicParts() {
			content = append(content, p.whole)
		}
		writeJSON(w, message(content, stop, x.output))
		return
	}
	send := func(kind string, e object) {
		e["type"] = kind
		writeEvent(w, kind, encode(e))
	}
	send("message_start", object{"message": message(content, nil, 1)})
	send("ping", object{})
	for i, p := range x.anthropicParts() {
		send("content_block_start", object{"index": i, "content_block": p.start})
		for _, delta := range p.deltas {
			send("content_block_delta", object{"index": i, "delta": delta})
		}
		send("content_block_stop", object{"index": i})
	}
	send("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": x.output}})
	send("message_stop", object{})
}
