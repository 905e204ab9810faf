package loop

import (
	"errors"
	"slices"
	"unicode"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/llm"
)

var errTooLong = errors.New("the message is too long for this model: put long text in a file with `bailey files put`, or set a model with a larger context")

// estimate guesses a text's tokens: four letters, two digits or signs, or one
// character outside ASCII make one.
func estimate(text string) int {
	quarters := 0
	for _, r := range text {
		switch {
		case r > unicode.MaxASCII:
			quarters += 4
		case r == ' ' || unicode.IsLetter(r):
			quarters++
		default:
			quarters += 2
		}
	}
	return quarters / 4
}

func tokens(messages ...llm.Message) (n int) {
	const framing, picture = 4, 1600
	for _, m := range messages {
		n += framing + estimate(m.Text)
		for _, call := range m.Calls {
			n += framing + estimate(call.Name) + estimate(call.Arguments)
		}
		if m.Picture != nil {
			n += picture
		}
		if m.Reasoning != nil {
			n += len(m.Reasoning.Data) / 4
		}
	}
	return n
}

// dropOldPictures keeps only as many as a request may have.
func dropOldPictures(messages []llm.Message) {
	kept := 0
	for i, m := range slices.Backward(messages) {
		if m.Picture == nil {
			continue
		}
		if kept++; kept > llm.MaxPictures {
			messages[i].Picture, messages[i].Text = nil, "The picture is not shown: only the last few are."
		}
	}
}

// overhead returns the tokens of all but the messages.
func overhead(r llm.Request) (n int) {
	for _, part := range r.System {
		n += estimate(part)
	}
	for _, t := range r.Tools {
		n += estimate(t.Name + t.Description + string(t.Parameters))
	}
	return n
}

// room returns the tokens that are left for the messages. With hardly any, it
// is better to try, and let the model's server say no.
func room(p api.Prompt) int {
	const least = 256
	return max(p.Context-overhead(p.Request), least)
}

// A step is sent whole or not at all: a user's message, or a reply with its results.
type step struct {
	messages []llm.Message
	tokens   int
	request  int // the index of the user's message that it is, or that it answers
}

// split makes steps, with the results of each shortened to a share of budget.
func split(messages []llm.Message, budget int) (steps []step) {
	for request := 0; len(messages) > 0; {
		whole := slices.Clone(messages[:min(1+len(messages[0].Calls), len(messages))])
		messages = messages[len(whole):]
		results := whole[1:]
		for i, result := range results {
			share, need := budget/2/len(results), tokens(result)
			if need > share {
				results[i].Text = clip.Middle(result.Text, len(result.Text)*share/need)
			}
		}
		if whole[0].Role == llm.User {
			request = len(steps)
		}
		steps = append(steps, step{whole, tokens(whole...), request})
	}
	return steps
}

// fit leaves out the oldest steps until the rest is within budget. It replays
// the conversation and drops half at each overflow, so that the start stays
// the same from one request to the next, and providers' caches hit.
func fit(messages []llm.Message, budget int) (kept []llm.Message, err error) {
	steps := split(messages, budget)
	if len(steps) == 0 {
		return nil, errors.New("there is no message to answer")
	}
	first, sum := 0, 0
	size := func() int { // a turn that has lost steps keeps the message that began it
		if request := steps[first].request; request < first {
			return sum + steps[request].tokens
		}
		return sum
	}
	for last, s := range steps {
		if sum += s.tokens; size() <= budget {
			continue
		}
		for first < last && size() > budget/2 && (first != s.request || size() > budget) {
			sum -= steps[first].tokens
			first++
		}
	}
	if size() > budget {
		return nil, errTooLong
	}
	if request := steps[first].request; request < first {
		kept = steps[request].messages
	}
	for _, s := range steps[first:] {
		kept = append(kept, s.messages...)
	}
	return kept, nil
}
