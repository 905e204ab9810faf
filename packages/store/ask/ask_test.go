package ask

import (
	"context"
	"errors"
	"strings"
	"testing"

	"bailey/packages/llm"
)

type count struct{ N int }

func positive(c *count) error {
	if c.N <= 0 {
		return errors.New("n must be positive")
	}
	return nil
}

func TestAnAnswerIsCheckedAndTriedOnceMore(t *testing.T) {
	down := errors.New("the provider is down")
	for name, c := range map[string]struct {
		answers []string
		want    int
		err     error
		told    string
	}{
		"fenced":       {[]string{"Here:\n```json\n{\"n\": 3}\n``` {done}"}, 3, nil, ""},
		"mended":       {[]string{`{"n": -1}`, `{"n": 2}`}, 2, nil, "n must be positive"},
		"empty":        {[]string{"", `{"n": 2}`}, 2, nil, "empty"},
		"never usable": {[]string{"Sure!", `{"n": 5, "n": "six"}`}, 0, ErrMalformed, "not the JSON"},
		"outage":       {[]string{"down"}, 0, down, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var asked []string
			got, err := JSON(t.Context(), func(_ context.Context, r llm.Request) (llm.Reply, error) {
				asked = append(asked, r.Messages[0].Text)
				if answer := c.answers[len(asked)-1]; answer != "down" {
					return llm.Reply{Message: llm.Message{Text: answer}}, nil
				}
				return llm.Reply{}, down
			}, "dream", "input", positive)
			if got.N != c.want || !errors.Is(err, c.err) || len(asked) != len(c.answers) || !strings.Contains(asked[len(asked)-1], c.told) {
				t.Errorf("got %v, %v after %q", got, err, asked)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add("```json\n{\"n\": 1}\n```")
	f.Fuzz(func(t *testing.T, answer string) {
		if got, err := Parse(answer, positive); (err == nil) != (got.N > 0) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}
