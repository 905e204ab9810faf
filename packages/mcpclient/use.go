package mcpclient

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"bailey/packages/api"
)

// Resolve returns the approved tool that use names, and its arguments in the
// one spelling that is shown and sent.
func Resolve(server api.MCPServer, use api.MCPUse) (api.MCPTool, json.RawMessage, error) {
	for _, t := range server.Tools {
		if t.Name == use.Tool {
			arguments, err := respell(use.Arguments)
			return t, arguments, err
		}
	}
	return api.MCPTool{}, nil, fmt.Errorf("the owner has approved no tool %.64q of %s: mcp_tools lists those that you may use", use.Tool, server.Name)
}

// respell leaves no repeated key and no needless escape, behind which a card and a server could differ.
func respell(raw json.RawMessage) (json.RawMessage, error) {
	var arguments map[string]any
	in := json.NewDecoder(bytes.NewReader(raw))
	if in.UseNumber(); len(raw) > 0 && in.Decode(&arguments) != nil {
		return nil, errors.New("the arguments must be one JSON object")
	}
	if arguments == nil {
		arguments = map[string]any{}
	}
	var text strings.Builder
	out := json.NewEncoder(&text)
	out.SetEscapeHTML(false)
	out.SetIndent("", "  ")
	err := out.Encode(arguments)
	return json.RawMessage(strings.TrimSpace(text.String())), err
}
