package main

import (
	"errors"
	"strings"
	"testing"

	"bailey/packages/api"
	"bailey/packages/llm"
)

func TestOnlyTheTurnsOwnWordsReachStandardOutput(t *testing.T) {
	state := func(draft string, tasks ...string) api.ChatEvent {
		return api.ChatEvent{State: &api.ChatState{Tasks: tasks, Draft: draft}}
	}
	said := func(task, text string, calls ...llm.ToolCall) api.ChatEvent {
		return api.ChatEvent{Message: &api.Message{Task: task, Message: llm.Message{Role: llm.Assistant, Text: text, Calls: calls}}}
	}
	var out, log strings.Builder
	view := turnView{task: "mine", out: &out, log: &log}
	var err error
	for _, e := range []api.ChatEvent{
		state("for ", "other", "mine"), {Text: "another"}, said("other", "for another"),
		state("", "mine"), said("mine", "", llm.ToolCall{Name: "shell", Arguments: `{"command":"ls\n-l"}`}),
		{Text: "Cut of"}, state("", "mine"), // the model starts again
		{Text: "It is "}, state("It is \x1b[2J", "mine"), // a new watch
		said("mine", "It is \x1b[2J 42."), state(""),
	} {
		err = view.show(e)
	}
	if want := "Cut of\nIt is \\u001b[2J 42.\n"; out.String() != want || !errors.Is(err, errTurnEnded) || view.answer == nil {
		t.Errorf("printed %q, want %q; ended with %v", out.String(), want, err)
	}
	if !strings.Contains(log.String(), "waiting for an earlier") || !strings.Contains(log.String(), "shell ls -l") {
		t.Errorf("log %q", log.String())
	}
}
