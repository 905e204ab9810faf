package ideas

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"bailey/packages/api"
	"bailey/packages/llm"
	"bailey/packages/store/ask"
	"bailey/packages/store/chats"
	"bailey/packages/store/db"
	"bailey/packages/store/items"
	"bailey/packages/store/routine"
	"bailey/packages/store/schedules"
)

type judgement struct {
	Met    *bool  `json:"met"`
	Reason string `json:"reason"`
}

func (j *judgement) check() error {
	if j.Met == nil {
		return errors.New(`"met" is missing`)
	}
	return routine.Tidy(routine.Field{Name: "reason", Text: &j.Reason, Limit: 400})
}

// TurnEnded has the work checked, if the chat is an idea's.
func (b *Box) TurnEnded(chat string) {
	if strings.HasPrefix(chat, chatPrefix) {
		b.Aside(b.Check)
	}
}

// Check holds the work that has ended against its contract.
func (b *Box) Check(ctx context.Context) error {
	b.checking.Lock()
	defer b.checking.Unlock()
	ended, err := db.Get(ctx, b.DB, func(tx *sql.Tx) ([]routine.Row[idea], error) {
		return ideas.Select(tx, -1, `body ->> 'state' = ? AND body ->> 'task' NOT IN (SELECT task FROM turns WHERE NOT ended)`, api.IdeaWorking)
	})
	for _, r := range ended {
		err = errors.Join(err, b.check(ctx, r))
	}
	return err
}

func (b *Box) check(ctx context.Context, r routine.Row[idea]) error {
	work, err := db.Get(ctx, b.DB, func(tx *sql.Tx) ([]api.Message, error) {
		return chats.Select(tx, `WHERE task = ? AND task != '' AND role != 'user' AND`+items.Readable+`ORDER BY id DESC`, r.Body.Task)
	})
	if err != nil {
		return err
	}
	state, reason, from := api.IdeaUnmet, "The work ended without an answer.", routine.Origins{}
	if len(work) > 0 && work[0].Role == llm.Assistant && len(work[0].Calls) == 0 {
		if state, reason, from, err = b.judge(ctx, r, work); err != nil {
			return err
		}
	}
	if r, err = ideas.Write(ctx, b.DB, r.Key(), from, func(i *idea) { i.State, i.Check = state, reason }); err != nil {
		return err
	}
	return b.Tell(ctx, schedules.News{Key: "idea " + r.Key(), Item: r.ID, Labels: r.Labels, Title: "Idea: " + r.Body.Title,
		Text: "The work that the owner accepted has ended, in the chat " + r.Body.Chat + ". Its contract is " + state + ": " + reason})
}

// judge is shown the steps as well as the answer, which may claim more than they did. work is newest first.
func (b *Box) judge(ctx context.Context, r routine.Row[idea], work []api.Message) (state, reason string, _ routine.Origins, err error) {
	m, err := b.Material(ctx)
	if err != nil {
		return "", "", routine.Origins{}, err
	}
	terms, answer := routine.Kept(r, "contract", contract(r.Body.Idea)), routine.Said(work[0])
	terms.Items, terms.Limit = nil, m.Room()/3
	answer.From, answer.Limit = "final answer", m.Room()/3
	m.Add(terms, answer)
	for _, step := range slices.Backward(work[1:]) {
		for _, call := range step.Calls {
			step.Text += "\n" + call.Name + " " + call.Arguments
		}
		m.Add(routine.Said(step))
	}
	switch j, err := ask.JSON(ctx, b.Model("ideas"), "ideas-check", m.String(), (*judgement).check); {
	case errors.Is(err, ask.ErrMalformed):
		return api.IdeaUnchecked, "The model gave no usable judgement: read the result in its chat.", routine.Origins{}, nil
	case err != nil:
		return "", "", m.Origins, err
	case *j.Met:
		return api.IdeaMet, j.Reason, m.Origins, nil
	default:
		return api.IdeaUnmet, j.Reason, m.Origins, nil
	}
}
