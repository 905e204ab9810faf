package skills

import (
	"context"
	"errors"
	"strings"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/job"
	"bailey/packages/label"
)

// Amend adds a line to the end of a skill, once the owner has allowed it on a card.
func (s *Shelf) Amend(ctx context.Context, asker job.Info, labels label.Set, name, line string) error {
	question := api.Question{Job: asker, Labels: labels, Via: action.Change, Summary: "Add this line to the skill " + name, Text: line}
	if _, err := api.Ask.Do(ctx, s.services, question); err != nil {
		return err
	}
	old, err := s.Get(ctx, name)
	if err != nil {
		return err
	}
	skill, err := parse(strings.TrimRight(old.Text, "\n")+"\n\n"+line+"\n", "agent")
	if err != nil {
		return errors.New("the skill has no room for it")
	}
	return s.put(ctx, skill)
}
