package loop

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"bailey/packages/ipc"
	"bailey/packages/llm"
	"bailey/packages/tool"
)

// Errand reads an api.Prompt, works on it with tools, and writes its findings.
func Errand(ctx context.Context, in io.Reader, findings io.Writer, connectors *ipc.Client, tools []tool.Tool) error {
	l := loop{connectors: connectors, tools: tools, record: unrecorded{}}
	if err := json.NewDecoder(in).Decode(&l.Prompt); err != nil {
		return fmt.Errorf("read the brief: %w", err)
	}
	answer, err := l.run(ctx)
	if err == nil {
		_, err = io.WriteString(findings, answer)
	}
	return err
}

// unrecorded is the record of an errand: only its findings are kept.
type unrecorded struct{}

func (unrecorded) draft(_ context.Context, write func(emit func(llm.Event) error) error) error {
	return write(func(llm.Event) error { return nil })
}

func (unrecorded) reply(context.Context, llm.Reply) error { return nil }

func (unrecorded) result(_ context.Context, result llm.Message) (llm.Message, error) {
	return result, nil
}
