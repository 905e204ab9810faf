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
	if s.doubted(a) {
		return "a grant covers this, but the reviewer, a model, has just doubted another request to this destination"
	}
	switch answer, err := s.consult(ctx, "reviewer.md", a); {
	case ipc.Code(err) == api.CodeNoModel:
		return ""
	case err != nil || strings.TrimSpace(answer) == "":
		return "a grant covers this, but the reviewer, a model, gave no answer"
	case objects(answer):
		return "a grant covers this, but the reviewer, a model, doubts that it serves the owner's request"
	}
	return ""
}

// doubted reports whether a's asker has a card of the reviewer's for that target
// which is open or was denied. Or it could try until the model says yes.
func (s *Sentinel) doubted(a *action.Action) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.cards, func(c *card) bool {
		return c.Doubted && (c.Status == open || c.Status == denied) && c.sameAsker(a) && c.action.Target == a.Target
	})
}

// objects reports whether the reviewer's answer starts with "ask", or has it in capitals.
func objects(answer string) bool {
	return regexp.MustCompile(`^\W*(?i:ask)\b|\bASK\b`).MatchString(answer)
}

// describeCards gives each open card its purpose, one at a time. A change needs
// none, and may list what the owner wants forgotten, which the model must not see.
func (s *Sentinel) describeCards() {
	var c *card
	next := func() bool {
		i := slices.IndexFunc(s.cards, func(c *card) bool { return c.Status == open && !c.described && c.action.Via != action.Change })
		if i < 0 || !s.hasModel() {
			return false
		}
		c = s.cards[i]
		c.described = true
		return true
	}
	for s.until(s.ctx, next) == nil {
		answer, _ := s.consult(s.ctx, "purpose.md", &c.action) // a card is whole without it
		s.mu.Lock()
		c.view.Purpose = line(cut(strings.Join(strings.Fields(answer), " "), maxPurpose))
		s.notify()
		s.mu.Unlock()
	}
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
