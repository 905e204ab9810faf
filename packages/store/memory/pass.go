package memory

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/store/ask"
	"bailey/packages/store/chats"
	"bailey/packages/store/db"
	"bailey/packages/store/index"
	"bailey/packages/store/items"
	"bailey/packages/store/secrets"
)

const (
	passMark     = "pass" // the last message that a pass has read
	batchSize    = 50     // messages
	maxBatches   = 10     // in one pass
	maxExcerpt   = 4000   // bytes of one message: a longer one is mostly pasted
	maxMalformed = 3      // answers for one batch, after which it is left to search
)

// Tidy is the hourly pass: it learns from the owner's new messages. The model
// is shown only their words and the facts that came from them, so nothing in a
// page or a mail can steer it.
func (m *Memory) Tidy(ctx context.Context) (api.Tidied, error) {
	return m.tidy(ctx, ask.Connector(m.Services))
}

func (m *Memory) tidy(ctx context.Context, model ask.Model) (total api.Tidied, err error) {
	err = m.gate.do(ctx, func(ctx context.Context) error {
		m.passing.Lock()
		defer m.passing.Unlock()
		for range maxBatches {
			if more, err := m.passBatch(ctx, model, &total); !more {
				return err
			}
		}
		return nil
	})
	return total, err
}

// A batch is what the model is shown.
type batch struct {
	messages []api.Message
	known    []api.Fact
}

func (m *Memory) passBatch(ctx context.Context, model ask.Model, total *api.Tidied) (more bool, err error) {
	var b batch
	b.messages, err = db.Get(ctx, m.DB, func(tx *sql.Tx) ([]api.Message, error) {
		after, err := items.Mark[int64](tx, passMark)
		if err != nil {
			return nil, err
		}
		return chats.Select(tx, `WHERE id > ? AND`+items.OwnersWords+`ORDER BY id LIMIT ?`, after, batchSize)
	})
	if err != nil || len(b.messages) == 0 {
		return false, err
	}
	input, err := m.present(ctx, &b)
	if err != nil {
		return false, err
	}
	found, err := extract(ctx, model, input)
	if errors.Is(err, ask.ErrMalformed) {
		m.malformed++
	}
	if err != nil && m.malformed < maxMalformed {
		return false, err
	}
	m.malformed = 0
	err = errors.Join(err, m.change(ctx, func(tx *sql.Tx) error {
		return errors.Join(b.apply(tx, found, m.Now().Location(), total), items.SetMark(tx, passMark, b.messages[len(b.messages)-1].ID))
	}))
	return err == nil, err
}

// present cuts b to what the model has room for, and returns it as JSON Lines.
func (m *Memory) present(ctx context.Context, b *batch) (string, error) {
	room, err := ask.Room(ctx, m.Services)
	if err != nil {
		return "", err
	}
	said, n := excerpts(b.messages, room*2/3, m.Now().Location())
	b.messages = b.messages[:n]
	current, err := db.Get(ctx, m.DB, func(tx *sql.Tx) ([]api.Fact, error) {
		return items.Facts(tx, `WHERE rank > 0 AND`+items.IsCurrent+`ORDER BY rank DESC, times DESC, confirmed DESC`, m.Now().UnixMilli())
	})
	var known strings.Builder
	for _, f := range related(current, b.messages) {
		text, _ := items.Vouched(f)
		line := ask.Line(map[string]any{"fact": f.ID, "text": text})
		if known.Len()+len(line) > room/3 {
			break
		}
		known.WriteString(line)
		b.known = append(b.known, f)
	}
	return "Known facts:\n" + known.String() + "\nNew messages:\n" + said, err
}

// excerpts returns as many of the first messages as fit, and at least one.
func excerpts(messages []api.Message, room int, zone *time.Location) (lines string, n int) {
	for _, m := range messages {
		line := ask.Line(map[string]any{"message": m.ID, "sent": m.Time.In(zone).Format("Mon 2006-01-02"), "text": secrets.Excerpt(m.Text, min(room, maxExcerpt))})
		if n > 0 && len(lines)+len(line) > room {
			break
		}
		lines, n = lines+line, n+1
	}
	return lines, n
}

// related puts first the facts that share words with a message.
func related(facts []api.Fact, messages []api.Message) []api.Fact {
	const perMessage = 3
	x := index.New()
	for i, f := range facts {
		text, _ := items.Vouched(f)
		x.Add(index.Doc{Key: int64(i), Text: text})
	}
	var first []api.Fact
	taken := map[int64]bool{}
	for _, m := range messages {
		for _, hit := range x.Search(m.Text[:min(len(m.Text), maxExcerpt)], perMessage) {
			if f := facts[hit.Key]; !taken[f.ID] {
				first, taken[f.ID] = append(first, f), true
			}
		}
	}
	return append(first, slices.DeleteFunc(facts, func(f api.Fact) bool { return taken[f.ID] })...)
}
