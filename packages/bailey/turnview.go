package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"bailey/packages/api"
	"bailey/packages/llm"
)

var errTurnEnded = errors.New("the turn has ended")

// A turnView prints one turn from its chat's events.
type turnView struct {
	task     string
	after    int64     // the last message seen
	out, log io.Writer // for the agent's words, and for all else

	running bool   // the chat's draft is this turn's
	queued  bool   // the owner was told that it waits
	printed string // of the message that is being written
	answer  *api.Message
	failure string
}

// show returns errTurnEnded after the turn's last event.
func (v *turnView) show(e api.ChatEvent) error {
	switch {
	case e.Message != nil:
		if v.after = e.Message.ID; e.Message.Task == v.task {
			v.message(e.Message)
		}
	case e.State != nil:
		place := slices.Index(e.State.Tasks, v.task)
		switch v.running = place == 0; {
		case place < 0:
			return errTurnEnded
		case v.running:
			v.catchUp(e.State.Draft)
		case !v.queued:
			v.queued = true
			fmt.Fprintln(v.log, "waiting for an earlier message: see `bailey cards`, or end it with `bailey chat --stop`")
		}
	case v.running:
		v.print(e.Text)
	}
	return nil
}

func (v *turnView) message(m *api.Message) {
	switch {
	case m.Notice && m.Failed:
		v.failure = m.Text
	case m.Notice:
		fmt.Fprintln(v.log, visible(m.Text))
	case m.Role == llm.Assistant:
		if strings.TrimSpace(m.Text) != strings.TrimSpace(v.printed) {
			v.catchUp(m.Text)
		}
		v.endLine()
		for _, call := range m.Calls {
			fmt.Fprintln(v.log, stepLine(call))
		}
		if len(m.Calls) == 0 {
			v.answer = m
		}
	}
}

// catchUp prints what is new in text. If the model has started again, so does the line.
func (v *turnView) catchUp(text string) {
	if !strings.HasPrefix(text, v.printed) {
		v.endLine()
	}
	v.print(text[len(v.printed):])
}

func (v *turnView) print(text string) {
	v.printed += text
	fmt.Fprint(v.out, visible(text))
}

func (v *turnView) endLine() {
	if v.printed != "" && !strings.HasSuffix(v.printed, "\n") {
		fmt.Fprintln(v.out)
	}
	v.printed = ""
}

func stepLine(call llm.ToolCall) string {
	step := api.StepOf(call)
	return visible(strings.TrimRight("  · "+step.Tool+" "+step.Detail, " "))
}
