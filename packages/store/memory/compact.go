package memory

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"strings"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/llm"
	"bailey/packages/store/ask"
	"bailey/packages/store/items"
	"bailey/packages/store/secrets"
)

const maxSummary = 6000 // bytes

// TurnEnded has the chat compacted before its next turn would have to wait for that.
func (m *Memory) TurnEnded(chat string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.grown[chat] = true
	m.wakeCompact.raise()
	m.wakeEmbed.raise()
}

func (m *Memory) compactGrown(ctx context.Context) (err error) {
	m.mu.Lock()
	grown, budgets := m.grown, maps.Clone(m.budgets)
	m.grown = map[string]bool{}
	m.mu.Unlock()
	for chat := range grown {
		if budgets[chat] > 0 {
			err = errors.Join(err, m.compact(ctx, chat, budgets[chat]))
		}
	}
	return err
}

// compact folds a chat's older turns into its summary once it has used three
// quarters of its budget. It deletes no message. A summary may leave anything
// out, so the pass runs first: a rule then lives in MEMORY.md.
func (m *Memory) compact(ctx context.Context, chat string, budget int) error {
	m.compacting.Lock()
	defer m.compacting.Unlock()
	h, err := m.history(ctx, chat, budget)
	old := h.turns[:h.cut(budget/3)]
	if err != nil || h.tokens() <= budget*3/4 || len(old) == 0 {
		return err
	}
	if _, err := m.Tidy(ctx); err != nil && !errors.Is(err, ask.ErrMalformed) { // a small model may manage only the summary
		return err
	}
	room, err := ask.Room(ctx, m.Services)
	for summary := h.summary; err == nil && len(old) > 0; {
		var said strings.Builder
		for len(old) > 0 && (said.Len() == 0 || said.Len()+len(old[0].transcript(room)) <= room) {
			said.WriteString(old[0].transcript(room))
			for _, message := range old[0] {
				summary.Labels |= message.Labels
			}
			summary.Upto, summary.Time, old = old[0][0].ID, old[0][0].Time, old[1:]
		}
		if summary.Text, err = ask.Text(ctx, ask.Connector(m.Services), "compact", "Notes so far:\n"+summary.Text+"\n\nThe chat since:\n"+said.String()); err == nil {
			summary.Layer, summary.Name = items.Summary, chat
			summary.Text = clip.Middle(secrets.Mask(summary.Text), min(maxSummary, budget*ask.BytesPerToken/4))
			err = m.change(ctx, func(tx *sql.Tx) error { return items.Put(tx, summary) })
		}
	}
	return err
}

// transcript is the turn as JSON Lines, so that no text can pose as another speaker's.
func (t turn) transcript(limit int) string {
	var b strings.Builder
	for _, m := range t {
		b.WriteString(ask.Line(entryOf(m)))
	}
	return clip.Middle(b.String(), limit)
}

type entry struct {
	From  string   `json:"from"`
	Date  string   `json:"date,omitempty"`
	Text  string   `json:"text,omitempty"`
	Calls []string `json:"calls,omitempty"`
}

func entryOf(m api.Message) entry {
	const maxSaid, maxResult, maxCall = 2000, 500, 200
	e := entry{From: items.Speaker(m.Role, m.Labels), Text: secrets.Excerpt(m.Text, maxSaid)}
	switch m.Role {
	case llm.User:
		e.Date = m.Time.Format("2006-01-02")
	case llm.Result:
		e.Text = clip.Line(e.Text, maxResult)
	}
	for _, call := range m.Calls {
		e.Calls = append(e.Calls, secrets.Excerpt(call.Name+" "+call.Arguments, maxCall))
	}
	return e
}
