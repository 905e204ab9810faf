package script

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"bailey/packages/llm"
)

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// decode refuses unknown fields.
func decode(data []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	return dec.Decode(v)
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// check applies the rules that the APIs share, or that a strict server of either has.
func (x *exchange) check() error {
	switch {
	case x.model == "":
		return errors.New("model: field required")
	case x.MaxTokens < 0:
		return errors.New("max_tokens: must be at least 1")
	case len(x.Messages) == 0 || x.Messages[0].Role != llm.User:
		return errors.New("messages: the first message must be the user's")
	case x.Messages[len(x.Messages)-1].Role == llm.Assistant:
		return errors.New("messages: the last message must not be the assistant's")
	}
	return errors.Join(checkTools(x.Tools), checkMessages(x.Messages))
}

func checkTools(tools []llm.Tool) error {
	seen := map[string]bool{}
	for _, tool := range tools {
		var schema struct{ Type string }
		if !toolName.MatchString(tool.Name) || seen[tool.Name] {
			return fmt.Errorf("tools: the name %q is repeated, or does not match %s", tool.Name, toolName)
		}
		if json.Unmarshal(tool.Parameters, &schema) != nil || schema.Type != "object" {
			return fmt.Errorf("tools: the schema of %s must have the type object", tool.Name)
		}
		seen[tool.Name] = true
	}
	return nil
}

func checkMessages(messages []llm.Message) error {
	seen, open := map[string]bool{}, map[string]bool{}
	for i, m := range messages {
		switch {
		case m.Role == llm.Result && !open[m.CallID]:
			return fmt.Errorf("messages.%d: the result %q answers no call of the message before it", i, m.CallID)
		case m.Role == llm.Result:
			delete(open, m.CallID)
		case len(open) > 0:
			return fmt.Errorf("messages.%d: tool calls without results before it: %v", i, open)
		case blank(m.Text) && len(m.Calls) == 0:
			return fmt.Errorf("messages.%d: content must not be empty", i)
		}
		for _, c := range m.Calls {
			var arguments map[string]any
			if m.Role != llm.Assistant || c.ID == "" || seen[c.ID] || !toolName.MatchString(c.Name) {
				return fmt.Errorf("messages.%d: a tool call must be the assistant's, with a unique id and a valid name", i)
			}
			if json.Unmarshal([]byte(c.Arguments), &arguments) != nil || arguments == nil {
				return fmt.Errorf("messages.%d: the arguments of %s must be a JSON object", i, c.ID)
			}
			seen[c.ID], open[c.ID] = true, true
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("messages: tool calls without results: %v", open)
	}
	return nil
}
