package memory

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"bailey/packages/api"
	"bailey/packages/store/ask"
	"bailey/packages/store/chats"
	"bailey/packages/store/items"
	"bailey/packages/store/secrets"
)

const (
	maxDream  = 800            // bytes
	dreamMark = "dream failed" // the newest message of a night that gave no usable answer
)

// Dream reflects on how to treat the owner, from their words since the last
// dream. The result is advice: it is shown as unconfirmed, and grants nothing.
func (m *Memory) Dream(ctx context.Context, model ask.Model) error {
	var last items.Item
	var said []api.Message
	var failed int64
	err := m.DB.Read(ctx, func(tx *sql.Tx) (err error) {
		if last, err = items.Get(tx, items.Dream, ""); err == nil {
			said, err = chats.Select(tx, `WHERE id > ? AND`+items.OwnersWords+`ORDER BY id DESC LIMIT ?`, last.Upto, 2*batchSize)
		}
		if err == nil {
			failed, err = items.Mark[int64](tx, dreamMark)
		}
		return err
	})
	if err != nil || len(said) == 0 || said[0].ID <= failed {
		return err
	}
	room, err := ask.Room(ctx, m.Services)
	if err != nil {
		return err
	}
	_, n := excerpts(said, room, m.Now().Location())
	said = said[:n]
	slices.Reverse(said)
	lines, _ := excerpts(said, room, m.Now().Location())
	advice, err := ask.Text(ctx, model, "dream", "Advice so far:\n"+last.Text+"\n\nNew messages:\n"+lines)
	if errors.Is(err, ask.ErrMalformed) {
		return errors.Join(err, m.DB.Write(ctx, func(tx *sql.Tx) error { return items.SetMark(tx, dreamMark, said[n-1].ID) }))
	} else if err != nil {
		return err
	}
	return m.change(ctx, func(tx *sql.Tx) error {
		return items.Put(tx, items.Item{Layer: items.Dream, Time: m.Now(), Labels: items.Plain, Upto: said[n-1].ID, Text: secrets.Excerpt(advice, maxDream)})
	})
}
