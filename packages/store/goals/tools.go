package goals

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/label"
	"bailey/packages/store/ask"
	"bailey/packages/store/db"
	"bailey/packages/store/items"
	"bailey/packages/store/routine"
	"bailey/packages/store/schedules"
	"bailey/packages/tool"
)

// Tool returns the agent's way to the goals.
func (b *Board) Tool() tool.Tool {
	return tool.New("goal", "Make a long-term goal that the owner asks for, or change the one with an id. Without arguments, list the goals and their progress.",
		`"id":{"type":"string"},"title":{"type":"string"},"detail":{"type":"string"},"state":{"type":"string","enum":["active","paused","done"]},`+
			`"budget":{"type":"string","description":"like 150 EUR"}`, nil, b.use)
}

func (b *Board) use(ctx context.Context, c tool.Call, in api.GoalSetting) (string, label.Set, error) {
	if in == (api.GoalSetting{}) {
		return b.describe(ctx)
	}
	if err := validate(in); err != nil {
		return "", 0, err
	}
	read, err := b.confirm(ctx, c, in)
	if err != nil {
		return "", read, err
	}
	var from routine.Origins
	if in.Title != "" || in.Detail != "" { // the words are now the owner's, and stay as private as their writer
		if from, err = b.Of(ctx, c.Job.Task, c.Labels.Private()); err != nil {
			return "", read, err
		}
	}
	g, err := b.set(ctx, in, from)
	if err != nil {
		return "", read, err
	}
	return fmt.Sprintf("Goal %s is %s. It runs nothing itself. What is scheduled or bought in its own chat, %s, is under it.", g.ID, g.State, g.Chat), read, nil
}

// confirm takes a card unless the agent has read only the owner's words. It takes
// one all the same for what could raise a budget, and for what starts or stops
// tasks: a site that they visit would notice.
func (b *Board) confirm(ctx context.Context, c tool.Call, in api.GoalSetting) (read label.Set, err error) {
	summary, harmless, affected := "Add a goal", true, ""
	if in.ID != "" {
		r, err := goals.Read(ctx, b.DB, in.ID)
		if err != nil {
			return label.Memory, err
		}
		tasks, err := b.Tasks.List(ctx, schedules.GoalGroup(r.Key()))
		if err != nil {
			return label.Memory, err
		}
		summary, read, harmless = "Change the goal "+r.Body.Title, r.Labels, in.Budget == "" && (in.State == "" || len(tasks) == 0)
		for _, task := range tasks {
			if in.State == api.GoalActive && task.State == api.SchedulePaused {
				affected += fmt.Sprintf("This resumes %s: %q, %s.\n", task.ID, task.Title, task.When)
			} else if in.State != "" && in.State != api.GoalActive && task.State == api.ScheduleActive {
				affected += fmt.Sprintf("This pauses %s: %q, %s.\n", task.ID, task.Title, task.When)
			}
		}
	}
	if !harmless || !items.IsPlain(c.Labels) {
		err = b.Card(ctx, c, action.Change, summary, affected+card(in))
	}
	return read | label.Memory, err
}

func card(in api.GoalSetting) (text string) {
	for _, field := range [][2]string{{"State", in.State}, {"Budget", strings.TrimSpace(in.Budget + " " + in.Currency)}, {"Title", in.Title}, {"Detail", in.Detail}} {
		if field[1] != "" {
			text += field[0] + ": " + field[1] + "\n"
		}
	}
	return text
}

// describe leaves out what was spent, which no job may hear.
func (b *Board) describe(ctx context.Context) (text string, labels label.Set, err error) {
	all, err := b.list(ctx, ipc.None{})
	for _, g := range all {
		line := map[string]any{"id": g.ID, "title": g.Title, "detail": g.Detail, "state": g.State}
		if labels |= g.Labels; len(g.Progress) > 0 {
			p := g.Progress[0]
			line["your_last_study"], line["step_you_proposed"], labels = p.Text, p.Next, labels|p.Labels
		}
		text += ask.Line(line)
	}
	return text, labels | label.Memory, err
}

// InChat returns the goal whose chat this is, if any, and what its turns are told of it.
func (b *Board) InChat(ctx context.Context, chat string) (id string, prompt []string, labels label.Set, err error) {
	id, ok := strings.CutPrefix(chat, chatPrefix)
	if !ok {
		return "", nil, 0, nil
	}
	found, err := db.Get(ctx, b.DB, func(tx *sql.Tx) ([]routine.Row[goal], error) { return goals.Select(tx, 1, `id = ?`, id) })
	if len(found) == 0 {
		return "", nil, 0, err
	}
	return id, []string{"This chat is about the owner's goal " + id + ": " + entry(found[0]).Text}, found[0].Labels, nil
}
