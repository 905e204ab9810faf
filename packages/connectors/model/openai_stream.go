package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"bailey/packages/llm"
)

type openAIChunk struct {
	Choices []struct {
		Delta   *openAIDelta `json:"delta"`
		Message *openAIDelta `json:"message"` // from a server that does not stream
		Finish  string       `json:"finish_reason"`
	} `json:"choices"`
	Usage *openAIUsage `json:"usage"`
	Error any          `json:"error"`
}

type openAIDelta struct {
	Content openAIText        `json:"content"`
	Refusal string            `json:"refusal"`
	Calls   []openAICallDelta `json:"tool_calls"`
	openAIThought
}

type openAICallDelta struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments openAIArguments `json:"arguments"`
	} `json:"function"`
	Extra signatures `json:"extra_content"`
}

type openAIUsage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"` // some count reasoning only here
	Details    struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

// openAIText is a string, or from some servers a list of parts.
type openAIText string

func (t *openAIText) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var parts []struct{ Text openAIText }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		*t += part.Text
	}
	return err
}

// openAIArguments is JSON in a string, or from some servers the object itself.
type openAIArguments string

func (a *openAIArguments) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(a))
	}
	*a = openAIArguments(data)
	return nil
}

type openAIReader struct {
	*draft
	kept    openAIReasoning
	indexes []int // the server's index of each call
}

func readOpenAI(d *draft) func([]byte) error {
	return (&openAIReader{draft: d, kept: openAIReasoning{Calls: map[int]signatures{}}}).event
}

func (r *openAIReader) event(data []byte) error {
	if string(data) == "[DONE]" {
		r.finished = true
		return errDone
	}
	var chunk openAIChunk
	if err := json.Unmarshal(data, &chunk); err != nil {
		return fmt.Errorf("%w: %w", errForeign, err)
	}
	if chunk.Error != nil {
		return parseRefusal(data)
	}
	if u := chunk.Usage; u != nil {
		r.reported = sane(llm.Usage{Input: u.Prompt, Cached: u.Details.Cached, Output: max(u.Completion, u.Total-u.Prompt)})
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	if choice.Finish == "error" {
		return errCut
	}
	r.started = true
	r.finished = r.finished || choice.Finish != ""
	r.cut = r.cut || choice.Finish == "length"
	r.declined = r.declined || choice.Finish == "content_filter"
	return r.delta(cmp.Or(choice.Delta, choice.Message, &openAIDelta{}))
}

func (r *openAIReader) delta(delta *openAIDelta) error {
	r.think(delta.openAIThought)
	for _, c := range delta.Calls {
		if r.call(c); len(r.calls) > maxCalls {
			return errCalls
		}
	}
	return r.say(string(delta.Content) + delta.Refusal)
}

func (r *openAIReader) think(more openAIThought) {
	if more.Content == "" && more.Reasoning == "" && len(more.Details) == 0 {
		return
	}
	r.reasoning = &r.kept
	r.written += estimate(cmp.Or(more.Content, more.Reasoning))
	r.kept.Content += more.Content
	r.kept.Reasoning += more.Reasoning
	for _, d := range more.Details {
		n := len(r.kept.Details)
		if n == 0 || d.Data != "" || r.kept.Details[n-1].Type != d.Type || r.kept.Details[n-1].Index != d.Index {
			r.kept.Details = append(r.kept.Details, d)
			continue
		}
		last := &r.kept.Details[n-1]
		last.Text += d.Text
		last.Summary += d.Summary
		last.Signature = cmp.Or(d.Signature, last.Signature)
	}
}

func (r *openAIReader) call(delta openAICallDelta) {
	index := 0
	if delta.Index != nil {
		index = *delta.Index
	} else if len(r.indexes) > 0 {
		index = r.indexes[len(r.indexes)-1]
	}
	at := r.continued(delta, index)
	if at < 0 {
		at = len(r.calls)
		r.calls, r.indexes = append(r.calls, &draftCall{}), append(r.indexes, index)
	}
	c := r.calls[at]
	c.id, c.name = cmp.Or(c.id, delta.ID), cmp.Or(c.name, delta.Function.Name)
	c.arguments = append(c.arguments, delta.Function.Arguments...)
	r.written += estimate(delta.Function.Name + string(delta.Function.Arguments))
	if delta.Extra != nil {
		r.kept.Calls[at], r.reasoning = delta.Extra, &r.kept
	}
}

// continued returns the position of the call that delta adds to, or -1 if it
// begins one. Some servers give every call index 0, some no ID, and some a
// new ID or the name again with each piece.
func (r *openAIReader) continued(delta openAICallDelta, index int) int {
	at := -1
	for i, c := range slices.Backward(r.calls) {
		if r.indexes[i] == index && (at < 0 || delta.ID != "" && c.id == delta.ID && r.calls[at].id != delta.ID) {
			at = i
		}
	}
	if at < 0 || delta.Function.Name == "" || r.calls[at].name == "" {
		return at
	}
	c := r.calls[at]
	otherID := delta.ID != "" && c.id != "" && delta.ID != c.id
	whole := json.Valid(c.arguments) && (delta.ID == "" || delta.Function.Arguments != "")
	if otherID || whole || delta.Function.Name != c.name {
		return -1
	}
	return at
}
