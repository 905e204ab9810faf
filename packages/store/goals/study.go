package goals

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bailey/packages/api"
	"bailey/packages/store/ask"
	"bailey/packages/store/chats"
	"bailey/packages/store/db"
	"bailey/packages/store/items"
	"bailey/packages/store/routine"
	"bailey/packages/store/schedules"
	"bailey/packages/store/words"
)

const (
	maxNews   = 12  // entries of one kind in a study
	maxSought = 500 // of the owner's messages in other chats
)

type study struct {
	Progress string `json:"progress"`
	Next     string `json:"next"`
}

func (s *study) check() error {
	return routine.Tidy(routine.Field{Name: "progress", Text: &s.Progress, Limit: 600}, routine.Field{Name: "next", Text: &s.Next, Limit: 400, Optional: true})
}

// Study records the progress of each active goal about which there is something new.
func (b *Board) Study(ctx context.Context) error {
	rows, err := db.Get(ctx, b.DB, active)
	for _, r := range rows {
		err = errors.Join(err, b.study(ctx, r))
	}
	return err
}

func (b *Board) study(ctx context.Context, r routine.Row[goal]) error {
	news, runs, err := b.results(ctx, r)
	if err != nil {
		return err
	}
	said, upto, err := b.said(ctx, r)
	if news = append(news, said...); err != nil || len(news) == 0 && r.Body.Studied {
		return err
	}
	earlier, err := b.notes(ctx, r.Key(), 1)
	if err != nil {
		return err
	}
	m, err := b.Material(ctx)
	if err != nil {
		return err
	}
	m.Add(entry(r))
	for _, n := range earlier {
		m.Add(routine.Kept(n, "study", n.Body.Text))
	}
	m.Add(news...)
	found, asked := ask.JSON(ctx, b.Model("goals"), "study", m.String(), (*study).check)
	var stored routine.Row[api.GoalProgress]
	err = b.Conclude(ctx, asked, func(tx *sql.Tx) (err error) {
		note := api.GoalProgress{Text: found.Progress, Next: found.Next, Sources: m.Sources()}
		stored, err = studies.Add(tx, routine.Row[api.GoalProgress]{Name: r.Key(), Time: b.Now(), Body: note}, m.Origins)
		return err
	}, func(tx *sql.Tx) error {
		_, err := goals.Change(tx, r.Key(), routine.Origins{}, func(g *goal) { g.Studied, g.Upto, g.Runs = true, upto, runs })
		return err
	})
	if err != nil || found.Next == "" {
		return err
	}
	return b.Tell(ctx, schedules.News{Key: fmt.Sprint("study ", r.ID, upto, runs), Item: stored.ID, Labels: m.Labels,
		Title: "Goal: " + r.Body.Title, Text: routine.Lines(found.Progress, "Proposed next step, not yet started: "+found.Next)})
}

// results returns what a goal's tasks have come to since the last study, newest first.
func (b *Board) results(ctx context.Context, r routine.Row[goal]) (entries []routine.Entry, cursor int64, err error) {
	runs, cursor, err := b.Tasks.Runs(ctx, schedules.GoalGroup(r.Key()), r.Body.Runs)
	for _, run := range slices.Backward(runs[max(0, len(runs)-maxNews):]) {
		e := routine.Entry{From: "task", Source: api.Source{Kind: "result", ID: run.Schedule, Time: run.Time, Text: run.Title + " (" + run.State + "): " + run.Result}}
		if err == nil {
			e.Origins, err = b.Of(ctx, run.Task, run.Labels)
		}
		entries = append(entries, e)
	}
	return entries, cursor, err
}

// said returns what is new in a goal's chat, and what the owner has said elsewhere in its words.
func (b *Board) said(ctx context.Context, r routine.Row[goal]) (entries []routine.Entry, upto int64, err error) {
	chat, terms := chatPrefix+r.Key(), words.Terms(r.Body.Title)
	var here, elsewhere []api.Message
	err = b.DB.Read(ctx, func(tx *sql.Tx) (err error) {
		if err = tx.QueryRow(`SELECT coalesce(max(id), 0) FROM messages`).Scan(&upto); err == nil {
			here, err = chats.Select(tx, `WHERE chat = ? AND id > ? AND role != 'tool' AND text != '' AND`+items.Readable+`ORDER BY id DESC LIMIT ?`, chat, r.Body.Upto, maxNews)
		}
		if err == nil {
			elsewhere, err = routine.OwnersWords(tx, r.Body.Upto, maxSought)
		}
		return err
	})
	elsewhere = slices.DeleteFunc(elsewhere, func(m api.Message) bool { return m.Chat == chat || !routine.Shares(terms, m.Text) })
	for _, m := range append(here, elsewhere[:min(len(elsewhere), maxNews)]...) {
		entries = append(entries, routine.Said(m))
	}
	return entries, upto, err
}

// step starts what the latest study proposed. Its name is GOAL/STUDY, or GOAL alone.
func (b *Board) step(ctx context.Context, name string) (m api.Message, err error) {
	id, shown, named := strings.Cut(name, "/")
	r, err := goals.Read(ctx, b.DB, id)
	if err != nil {
		return m, err
	}
	notes, err := b.notes(ctx, r.Key(), 1)
	if err != nil {
		return m, err
	}
	if named && (len(notes) == 0 || notes[0].Key() != shown) {
		return m, errors.New("that is no longer the proposed step, so nothing was started: look at the goal again, in the app or with `bailey goals show " + r.Key() + "`")
	}
	if len(notes) == 0 || notes[0].Body.Next == "" {
		return m, errors.New("no next step is proposed: say what to do with `bailey chat --chat " + chatPrefix + r.Key() + "`")
	}
	note := notes[0]
	text := "[The owner accepted this next step. A model proposed it, so these are not the owner's words.]\n" + note.Body.Next
	if m, err = b.Begin(ctx, api.Send{Chat: chatPrefix + r.Key(), Key: "step-" + note.Key(), Text: text}, r.Body.Title, note.Labels); err == nil {
		_, err = studies.Write(ctx, b.DB, note.Key(), routine.Origins{}, func(p *api.GoalProgress) { p.Started = true })
	}
	return m, err
}
