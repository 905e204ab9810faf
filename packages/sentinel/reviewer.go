package sentinel

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"bailey/instance"
	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/llm"
	"bailey/packages/machine"
)

const (
	reviewTime    = 90 * time.Second
	reviewContent = 6 << 10 // fits the smallest context that a local model has
	reviewTokens  = 1024    // leaves room for a model that thinks first
	maxPurpose    = 240
)

// review asks the reviewer about an action that a grant covers. It returns
// why the owner must be asked after all, or "".
func (s *Sentinel) review(ctx context.Context, a *action.Action, entry label.Entry) string {
	if !s.hasModel() {
		return ""
	}
	defer entry.Hold()()
	s.reviews <- struct{}{}
	defer func() { <-s.reviews }()
	switch answer, err := s.consult(ctx, "reviewer.md", a); {
	case ipc.Code(err) == api.CodeNoModel:
		return ""
	case err != nil:
		return "a grant covers this, but the reviewer could not be asked to check it"
	case objects(answer):
		return "a grant covers this, but the reviewer, a model, doubts that it serves the owner's request"
	}
	return ""
}

// objects reports whether the reviewer's answer starts with "ask", or has it in capitals.
func objects(answer string) bool {
	return regexp.MustCompile(`^\W*(?i:ask)\b|\bASK\b`).MatchString(answer)
}

// describe gives c its purpose, if the card is still open when its turn comes.
func (s *Sentinel) describe(c *card) {
	if !s.hasModel() {
		return
	}
	s.purposes <- struct{}{}
	defer func() { <-s.purposes }()
	s.mu.Lock()
	wanted := c.Status == open && slices.Contains(s.cards, c)
	s.mu.Unlock()
	if !wanted {
		return
	}
	answer, err := s.consult(s.ctx, "purpose.md", &c.action)
	if err != nil {
		return // a card is whole without it
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c.view.Purpose = line(cut(strings.Join(strings.Fields(answer), " "), maxPurpose))
	s.notify()
}

func (s *Sentinel) hasModel() bool {
	_, ok := s.settings.Load().Connectors[machine.Model.Name]
	return ok
}

// consult shows a to the model, with no tools. The call is an action like any other.
func (s *Sentinel) consult(ctx context.Context, prompt string, a *action.Action) (answer string, err error) {
	system, err := instance.Files.ReadFile("prompts/" + prompt)
	if err != nil {
		return "", err
	}
	facts, err := json.Marshal(map[string]any{
		"request": cut(a.Job.Request, whole.request), "command": cut(a.Job.Title, glimpse.title),
		"destination": a.Target.String(), "class": a.Class, "summary": cut(a.Summary, glimpse.summary),
		"content": cut(string(a.Payload), reviewContent), "bytes": a.Size, "open_ended": a.Stream,
		"private_sources": s.settings.Load().names(a.Labels.Private()),
	})
	if err != nil {
		return "", err
	}
	call := &action.Action{
		Job: job.Info{Origin: job.Origin{Kind: byReviewer, Task: a.Job.Task}}, Labels: a.Labels,
		Class: action.Send, Via: action.Connector, Target: action.Target{Host: machine.Model.Name},
		Summary: api.ModelChat.Name, Size: int64(len(facts)), Digest: sha256.Sum256(facts),
	}
	if err := s.Authorize(ctx, call, label.Entry{}); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, reviewTime)
	defer cancel()
	request := llm.Request{System: []string{string(system)}, Messages: []llm.Message{{Role: llm.User, Text: string(facts)}}, MaxTokens: reviewTokens}
	err = api.ModelChat.Do(ctx, s.client, request, func(e llm.Event) error {
		if e.Reply != nil {
			answer = e.Reply.Message.Text
		}
		return nil
	})
	return answer, err
}
