package errands

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/llm"
	"bailey/packages/store/chats"
	"bailey/packages/store/db"
	"bailey/packages/tool"
)

// How much of a chat's earlier look-ups an errand is told.
const (
	historyLength = 6
	historyAge    = 7 * 24 * time.Hour
)

var (
	errSpent   = errors.New("this message has had its look-up. Answer with what you have, or write a brief for the errands tool")
	errNoBrief = errors.New("the owner's latest message does not say what to look up. Write a brief for the errands tool")
)

// A lookUp is the one brief that is made from a message of the owner's.
type lookUp struct {
	brief string
	worry string // why it needs a card; empty if it needs none
	spent bool   // it was run or refused
}

type findings struct {
	text   string
	labels label.Set
}

// lookUp reads nothing that the agent wrote: the agent can only ask for it.
func (d *Desk) lookUp(ctx context.Context, c tool.Call, _ struct{}) (string, label.Set, error) {
	result, err, _ := d.lookUps.Do(c.Job.Task, func() (any, error) { return d.lookUpOnce(ctx, c.Job) })
	found, _ := result.(findings)
	return found.text, found.labels, err
}

func (d *Desk) lookUpOnce(ctx context.Context, agent job.Info) (found findings, err error) {
	typed, err := db.Get(ctx, d.DB, func(tx *sql.Tx) ([]api.Message, error) {
		return chats.Select(tx, `WHERE task = ? AND task != '' AND role = ? ORDER BY id LIMIT 1`, agent.Task, llm.User)
	})
	if err != nil {
		return found, err
	}
	if len(typed) == 0 || typed[0].Labels&^label.Chat != 0 { // not the owner's own words
		return found, errNoBrief
	}
	l, err := d.briefOf(ctx, typed[0])
	switch {
	case err != nil:
		return found, err
	case l.brief == "":
		return found, errNoBrief
	case l.spent:
		return found, errSpent
	}
	summary, labels := "Look this up on the web", label.Set(0)
	if l.worry != "" {
		summary, labels = summary+" ("+l.worry+")", label.Chat
	}
	if err = d.release(ctx, agent, labels, summary, l.brief); err == nil {
		found, err = d.follow(ctx, agent.Origin, typed[0], l.brief)
	} else if ipc.Code(err) != api.CodeRefused {
		return found, err
	}
	// After an interruption ctx has ended, and the same brief can go out again.
	return found, errors.Join(err, d.DB.Exec(ctx, `UPDATE look_ups SET spent = 1 WHERE message = ?`, typed[0].ID))
}

// briefOf returns a message's brief. It is written once, so that a card which
// is answered during a restart still covers it.
func (d *Desk) briefOf(ctx context.Context, typed api.Message) (l lookUp, err error) {
	err = d.DB.Read(ctx, func(tx *sql.Tx) error {
		return tx.QueryRow(`SELECT brief, worry, spent FROM look_ups WHERE message = ?`, typed.ID).Scan(&l.brief, &l.worry, &l.spent)
	})
	if !errors.Is(err, sql.ErrNoRows) {
		return l, err
	}
	if l, err = d.write(ctx, typed); err != nil {
		return l, err
	}
	return l, d.DB.Exec(ctx, `INSERT INTO look_ups (message, brief, worry) VALUES (?, ?, ?)`, typed.ID, l.brief, l.worry)
}

// follow runs a released brief as the next of its chat's errand history.
func (d *Desk) follow(ctx context.Context, origin job.Origin, typed api.Message, brief string) (findings, error) {
	history, err := db.Get(ctx, d.DB, func(tx *sql.Tx) (history []llm.Message, err error) {
		err = db.Each(tx, func(rows *sql.Rows) error {
			asked, found := llm.Message{Role: llm.User}, llm.Message{Role: llm.Assistant}
			err := rows.Scan(&asked.Text, &found.Text)
			history = append([]llm.Message{asked, found}, history...)
			return err
		}, `SELECT brief, findings FROM errand_history WHERE chat = ? AND time > ? ORDER BY message DESC LIMIT ?`,
			typed.Chat, time.Now().Add(-historyAge).UnixMilli(), historyLength)
		return history, err
	})
	if err != nil {
		return findings{}, err
	}
	text, labels, err := d.run(ctx, origin, history, brief)
	if err != nil {
		return findings{labels: labels}, err
	}
	if labels.Clean() && text != "" {
		err = d.DB.Exec(ctx, `REPLACE INTO errand_history VALUES (?, ?, ?, ?, ?)`, typed.ID, typed.Chat, time.Now().UnixMilli(), brief, text)
	}
	return findings{fromTheWeb + "The brief was: " + brief + "\n\n" + text, labels}, err
}
