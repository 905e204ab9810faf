// Package reviews looks for what keeps going wrong: refusals, errors, spending
// and skills that fail. Bailey counts the symptoms itself. A model is asked
// only to explain a new one, and what it proposes waits on a card.
package reviews

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/label"
	"bailey/packages/machine"
	"bailey/packages/store/ask"
	"bailey/packages/store/db"
	"bailey/packages/store/routine"
	"bailey/packages/store/skills"
)

const (
	maxExplained = 5 // symptoms in one review; further ones are recorded as they are
	maxSymptoms  = 20
	maxExamples  = 5
)

type finding struct {
	api.Finding
	Key   string `json:"key"`             // a hash: the same symptom has the same
	Stamp string `json:"stamp"`           // changes when it is seen again
	Skill string `json:"skill,omitempty"` // the one that Change is a line for
	Asked bool   `json:"asked,omitempty"` // its card has been shown
}

var findings = routine.Table[finding]{Layer: "finding", List: "bailey reviews", Keep: 200, Text: func(f finding) string {
	return routine.Lines(f.Symptom, f.Cause, f.Remedy, f.Change, f.Skill) + routine.Quoted(f.Sources)
}}

// A Reviewer keeps the findings.
type Reviewer struct {
	routine.Desk
	Skills *skills.Shelf

	waiting sync.Map // a finding's ID, to what cancels the wait at its card
}

// Routes answers the owner.
func (v *Reviewer) Routes(mux *ipc.Mux) {
	api.Findings.Handle(mux, v.list, machine.Gateway)
	api.FindingClose.Handle(mux, v.close, machine.Gateway)
}

func (v *Reviewer) list(ctx context.Context, _ ipc.None) ([]api.Finding, error) {
	rows, err := db.Get(ctx, v.DB, findings.All)
	all := []api.Finding{}
	for _, r := range rows {
		r.Body.ID, r.Body.Labels = r.Key(), r.Labels
		all = append(all, r.Body.Finding)
	}
	slices.SortStableFunc(all, func(a, b api.Finding) int { return b.Time.Compare(a.Time) })
	return all, err
}

func (v *Reviewer) close(ctx context.Context, id string) (ipc.None, error) {
	r, err := findings.Write(ctx, v.DB, id, routine.Origins{}, func(f *finding) { f.State = api.FindingClosed })
	waiting, _ := v.waiting.Load(r.ID)
	if cancel, ok := waiting.(context.CancelCauseFunc); ok && err == nil {
		cancel(errClosed)
	}
	return ipc.None{}, err
}

// A symptom is something that was counted. With a Cause it needs no model.
type symptom struct {
	finding
	examples []routine.Entry
	host     string // a rule may be proposed for it
}

func newSymptom(kind, key string, stamp any, format string, args ...any) symptom {
	return symptom{finding: finding{
		Key: fmt.Sprintf("%x", sha256.Sum256([]byte(kind+" "+key))), Stamp: fmt.Sprint(stamp),
		Finding: api.Finding{Kind: kind, State: api.FindingOpen, Symptom: fmt.Sprintf(format, args...), Sources: []api.Source{}},
	}}
}

// Unusable records that a routine has had to drop its material.
func (v *Reviewer) Unusable(ctx context.Context, name string) error {
	s := newSymptom("error", "routine "+name, v.Now(), "The routine %q got no usable answer from the model, so it changed nothing.", name)
	s.Cause, s.Remedy = "The model does not keep to the format that it is asked for.", "Choose a more capable model with `bailey model set`."
	return v.record(ctx, []symptom{s}, func(*sql.Tx) error { return nil })
}

// record makes or renews a finding for each symptom, and then calls done.
func (v *Reviewer) record(ctx context.Context, symptoms []symptom, done func(*sql.Tx) error) (malformed error) {
	explained := 0
	for _, s := range symptoms[:min(len(symptoms), maxSymptoms)] {
		known, err := db.Get(ctx, v.DB, func(tx *sql.Tx) ([]routine.Row[finding], error) {
			return findings.Select(tx, 1, `body ->> 'key' = ?`, s.Key)
		})
		switch {
		case err != nil:
		case len(known) > 0:
			err = v.renew(ctx, known[0], s)
		case s.Cause == "" && explained < maxExplained:
			explained++
			err = v.explain(ctx, s)
		default:
			err = v.DB.Write(ctx, func(tx *sql.Tx) error { return v.add(tx, s) })
		}
		if errors.Is(err, ask.ErrMalformed) {
			malformed = err
		} else if err != nil {
			return err
		}
	}
	return errors.Join(malformed, v.DB.Write(ctx, done))
}

// origins makes a finding untrusted if it has examples: a refused job or a failed tool wrote them.
func (s symptom) origins() (from routine.Origins) {
	for _, e := range s.examples {
		from.Labels, from.Messages, from.Items = from.Labels|e.Labels|label.Untrusted, append(from.Messages, e.Messages...), append(from.Items, e.Items...)
	}
	return from
}

func (v *Reviewer) add(tx *sql.Tx, s symptom) error {
	s.Time = v.Now()
	_, err := findings.Add(tx, routine.Row[finding]{Time: s.Time, Body: s.finding}, s.origins())
	return err
}

// renew notes that a symptom is back. A change that the owner has answered is not proposed again.
func (v *Reviewer) renew(ctx context.Context, r routine.Row[finding], s symptom) error {
	if r.Body.Stamp == s.Stamp {
		return nil
	}
	_, err := findings.Write(ctx, v.DB, r.Key(), s.origins(), func(f *finding) {
		if f.Time, f.Stamp, f.Symptom = v.Now(), s.Stamp, s.Symptom; s.Cause != "" {
			f.Cause = s.Cause
		}
		if f.State == api.FindingClosed {
			f.State = api.FindingOpen
		}
	})
	return err
}

type explanation struct {
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	Block  bool   `json:"block"`
	Lesson string `json:"lesson"`
}

func (e *explanation) check() error {
	return routine.Tidy(routine.Field{Name: "cause", Text: &e.Cause, Limit: 400}, routine.Field{Name: "remedy", Text: &e.Remedy, Limit: 400},
		routine.Field{Name: "lesson", Text: &e.Lesson, Limit: 300, Optional: true})
}

// explain records a new symptom. If the model's answer is of no use, it is recorded without one.
func (v *Reviewer) explain(ctx context.Context, s symptom) error {
	m, err := v.Material(ctx)
	if err != nil {
		return err
	}
	for _, e := range s.examples {
		e.Limit = min(e.Limit, m.Room()/2)
		m.Add(e)
	}
	name, prompt := "review", "trouble"
	if s.Skill != "" {
		name, prompt = "skills", "skill-review"
	}
	found, asked := ask.JSON(ctx, v.Model(name), prompt, ask.Line(map[string]string{"symptom": s.Symptom})+m.String(), (*explanation).check)
	s.Cause, s.Remedy, s.Sources = found.Cause, found.Remedy, m.Sources()
	switch {
	case found.Block && s.host != "":
		s.State, s.Change = api.FindingProposed, rule(s.host)
	case found.Lesson != "" && s.Skill != "":
		s.State, s.Change = api.FindingProposed, found.Lesson
	}
	return v.Conclude(ctx, asked, func(*sql.Tx) error { return nil }, func(tx *sql.Tx) error { return v.add(tx, s) })
}
