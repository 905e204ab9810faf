package loop

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bailey/packages/llm"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line wins

func text(t *rapid.T, most int) string {
	return strings.Repeat(rapid.SampledFrom([]string{"word ", "1,2;", "猫"}).Draw(t, "kind"), rapid.IntRange(1, most).Draw(t, "length"))
}

func TestWhatIsSentFitsAndKeepsCallsWithTheirResults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var messages []llm.Message
		var request llm.Message
		for i := range rapid.IntRange(1, 40).Draw(t, "steps") {
			calls := rapid.IntRange(0, 3).Draw(t, "calls")
			if i == 0 || calls == 0 {
				request = llm.Message{Role: llm.User, Text: fmt.Sprint(i, text(t, 100))}
				messages = append(messages, request)
				continue
			}
			reply, results := llm.Message{Role: llm.Assistant}, []llm.Message{}
			for n := range calls {
				reply.Calls = append(reply.Calls, llm.ToolCall{ID: fmt.Sprint(i, n)})
				results = append(results, llm.Message{Role: llm.Result, CallID: fmt.Sprint(i, n), Text: text(t, 3000)})
			}
			messages = slices.Concat(messages, []llm.Message{reply}, results)
		}
		budget := rapid.IntRange(1000, 8000).Draw(t, "budget")
		kept, err := fit(messages, budget)
		if err != nil || tokens(kept...) > budget || kept[0].Role != llm.User {
			t.Fatalf("error %v, %d tokens", err, tokens(kept...))
		}
		if !slices.ContainsFunc(kept, func(m llm.Message) bool { return m.Text == request.Text }) || kept[len(kept)-1].CallID != messages[len(messages)-1].CallID {
			t.Fatal("the request or the last step is gone")
		}
		var called, answered []string
		for _, m := range kept {
			for _, call := range m.Calls {
				called = append(called, call.ID)
			}
			if m.Role == llm.Result {
				answered = append(answered, m.CallID)
			}
		}
		if !slices.Equal(called, answered) {
			t.Fatalf("calls %q, results %q", called, answered)
		}
	})
}

func TestTheStartOfALongChatSeldomMoves(t *testing.T) {
	var messages []llm.Message
	starts := map[string]bool{}
	for i := range 200 {
		messages = append(messages, llm.Message{Role: llm.User, Text: fmt.Sprint(i, strings.Repeat(" word", 40))})
		kept, err := fit(messages, 2000)
		if err != nil {
			t.Fatal(err)
		}
		starts[kept[0].Text] = true
	}
	if len(starts) < 2 || len(starts) > 12 {
		t.Errorf("200 requests had %d starts", len(starts))
	}
}

func TestTheOwnersMessageIsNeverCutSilently(t *testing.T) {
	if _, err := fit([]llm.Message{{Role: llm.User, Text: strings.Repeat("word ", 1000)}}, 1000); !errors.Is(err, errTooLong) {
		t.Errorf("got %v", err)
	}
}
