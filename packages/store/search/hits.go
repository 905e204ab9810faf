package search

import (
	"database/sql"
	"fmt"
	"slices"
	"time"

	"bailey/packages/api"
	"bailey/packages/store/db"
	"bailey/packages/store/index"
	"bailey/packages/store/items"
)

// load reads the documents that the index found. A fact that was replaced is
// led by the one that holds now.
func (s *Searcher) load(tx *sql.Tx, found []index.Hit, limit int, now time.Time) ([]api.MemoryHit, error) {
	hits := []api.MemoryHit{}
	for _, f := range found {
		some, err := s.document(tx, f.Key)
		if err == nil && len(some) == 1 && some[0].Fact != nil && !some[0].Fact.Current(now) {
			var current []api.MemoryHit
			current, err = successor(tx, *some[0].Fact)
			some = append(current, some...)
		}
		if err != nil {
			return nil, err
		}
		for _, hit := range some {
			if !slices.ContainsFunc(hits, func(h api.MemoryHit) bool { return h.Fact != nil && hit.Fact != nil && h.Fact.ID == hit.Fact.ID }) {
				hit.Score = f.Score
				hits = append(hits, hit)
			}
		}
	}
	return hits[:min(limit, len(hits))], nil
}

// document returns one hit, or none if the document is gone.
func (s *Searcher) document(tx *sql.Tx, key int64) ([]api.MemoryHit, error) {
	switch id := key / keyKinds; key % keyKinds {
	case messageKey:
		return Messages(tx, `id = ?`, id)
	case itemKey:
		return item(tx, id)
	default:
		return s.passage(id), nil
	}
}

// Messages returns the messages that meet a condition, as hits. Their speakers are items.Speaker's.
func Messages(tx *sql.Tx, condition string, args ...any) ([]api.MemoryHit, error) {
	return db.All(tx, func(h *api.MemoryHit) []any {
		h.Kind, h.Sources = "message", make([]string, 1)
		return []any{&h.Sources[0], &h.Text, db.Time(&h.Time), db.Labels(&h.Labels), &h.Chat, &h.Speaker, &h.ChatID, &h.Message}
	}, `SELECT coalesce(source, id), text, time, labels, (SELECT title FROM chats WHERE chats.id = chat),
		CASE WHEN source IS NOT NULL THEN speaker WHEN role != 'user' THEN role WHEN labels & ~`+fmt.Sprintf("%d", items.Plain)+` = 0 THEN 'owner' ELSE 'request' END, chat, id
		FROM messages WHERE `+items.Readable+` AND `+condition, args...)
}

func item(tx *sql.Tx, id int64) ([]api.MemoryHit, error) {
	found, err := items.Select(tx, `WHERE id = ?`, id)
	if len(found) == 0 {
		return nil, err
	}
	i := found[0]
	hit := api.MemoryHit{Kind: string(i.Layer), Text: i.Text, Time: i.Time, Labels: i.Labels}
	if hit.Sources, err = db.Column[string](tx, `SELECT message FROM origins WHERE item = ?`, id); err != nil {
		return nil, err
	}
	if i.Layer == items.Fact {
		hit.Fact = new(api.Fact)
		*hit.Fact, err = items.GetFact(tx, id)
	}
	return []api.MemoryHit{hit}, err
}

func successor(tx *sql.Tx, f api.Fact) (_ []api.MemoryHit, err error) {
	if f.ReplacedBy == 0 {
		return nil, nil
	}
	for err == nil && f.ReplacedBy != 0 { // only a current fact replaces another, so there is no circle
		f, err = items.GetFact(tx, f.ReplacedBy)
	}
	if err != nil {
		return nil, err
	}
	return item(tx, f.ID)
}
