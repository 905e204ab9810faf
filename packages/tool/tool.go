// Package tool defines the tools that a model is offered, and reads the
// arguments that it writes for them.
package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"bailey/packages/clip"
	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/llm"
)

// A Tool is something that a model can have done.
type Tool struct {
	llm.Tool
	// Run returns the result and the labels of all that went into it. With an
	// error, both still count.
	Run func(context.Context, Call) (string, label.Set, error)
}

// A Call is one use of a tool. Job and Labels are set only in the store.
type Call struct {
	ID        string
	Job       job.Info  // the agent
	Labels    label.Set // of whoever wrote Arguments
	Arguments string
	Show      func(llm.Picture) // adds a picture to the result
}

// New returns a tool whose arguments are read into an A. properties and
// required are those of the JSON schema of an object.
func New[A any](name, description, properties string, required []string, run func(context.Context, Call, A) (string, label.Set, error)) Tool {
	names, _ := json.Marshal(append([]string{}, required...)) // strings always encode
	schema := fmt.Sprintf(`{"type":"object","properties":{%s},"required":%s}`, properties, names)
	return Tool{
		Tool: llm.Tool{Name: name, Description: description, Parameters: json.RawMessage(schema)},
		Run: func(ctx context.Context, c Call) (string, label.Set, error) {
			var arguments A
			if err := json.Unmarshal([]byte(c.Arguments), &arguments); err != nil {
				return "", 0, notRun(err.Error(), schema)
			}
			return run(ctx, c, arguments)
		},
	}
}

func notRun(why, schema string) error {
	return fmt.Errorf("nothing was run: %s. The arguments must be one JSON object with this schema: %s", why, schema)
}

// Definitions returns what the model is told of tools.
func Definitions(tools []Tool) (out []llm.Tool) {
	for _, t := range tools {
		out = append(out, t.Tool)
	}
	return out
}

// Use runs the tool of that name, unless the arguments do not parse or lack
// what its schema requires.
func Use(ctx context.Context, tools []Tool, name string, c Call) (string, label.Set, error) {
	if strings.TrimSpace(c.Arguments) == "" {
		c.Arguments = "{}" // how many models write no arguments
	}
	var names []string
	for _, t := range tools {
		if t.Name != name {
			names = append(names, t.Name)
			continue
		}
		if err := check(t.Parameters, c.Arguments); err != nil {
			return "", 0, notRun(err.Error(), string(t.Parameters))
		}
		return t.Run(ctx, c)
	}
	return "", 0, fmt.Errorf("there is no tool %q; there are %s", clip.Line(name, 64), strings.Join(names, ", "))
}

func check(schema json.RawMessage, arguments string) error {
	var given map[string]any
	if err := json.Unmarshal([]byte(arguments), &given); err != nil {
		return err
	}
	var wanted struct{ Required []string }
	if err := json.Unmarshal(schema, &wanted); err != nil {
		return err
	}
	for _, name := range wanted.Required {
		if given[name] == nil {
			return fmt.Errorf("%q is missing", name)
		}
	}
	return nil
}

// Result returns what a model is told of a call that ended with text and err.
func Result(callID, text string, err error, limit int) llm.Message {
	switch {
	case err != nil:
		text = strings.TrimLeft(strings.TrimRight(text, "\n")+"\nError: "+err.Error(), "\n")
	case strings.TrimSpace(text) == "":
		text = "(no output)" // some providers refuse an empty result
	}
	return llm.Message{Role: llm.Result, CallID: callID, Text: clip.Middle(text, limit), Failed: err != nil}
}
