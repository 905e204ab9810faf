package reviews

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"

	"bailey/packages/api"
	"bailey/packages/label"
	"bailey/packages/llm"
	"bailey/packages/money"
	"bailey/packages/store/db"
	"bailey/packages/store/items"
	"bailey/packages/store/routine"
)

// How far each review has read.
const (
	refusalsMark = "review refusals"
	errorsMark   = "review errors"
	skillsMark   = "review skills"
)

// What counts as a symptom.
const (
	oftenRefused = 2
	oftenFailed  = 3
	nearPercent  = 80 // of a budget
)

// Review is the nightly review of refusals, errors and spending.
func (v *Reviewer) Review(ctx context.Context) error {
	after, err := db.Get(ctx, v.DB, func(tx *sql.Tx) (int64, error) { return items.Mark[int64](tx, refusalsMark) })
	if err != nil {
		return err
	}
	troubles, err := api.TroublesSince.Do(ctx, v.Services, after)
	if err != nil {
		return err
	}
	refused, err := v.refusals(ctx, troubles.Refusals)
	if err != nil {
		return err
	}
	failed, upto, err := v.failures(ctx, errorsMark)
	if err != nil {
		return err
	}
	return v.record(ctx, slices.Concat(spending(troubles, v.Now().Format("2006-01")), failing(failed), refused), func(tx *sql.Tx) error {
		return errors.Join(items.SetMark(tx, refusalsMark, troubles.Next), items.SetMark(tx, errorsMark, upto))
	})
}

// groups returns the lists of at least so many that share a key, the longest first. An empty key is in none.
func groups[T any](all []T, least int, key func(T) string) [][]T {
	byKey := map[string][]T{}
	for _, one := range all {
		byKey[key(one)] = append(byKey[key(one)], one)
	}
	var found [][]T
	for _, k := range slices.Sorted(maps.Keys(byKey)) {
		if k != "" && len(byKey[k]) >= least {
			found = append(found, byKey[k])
		}
	}
	slices.SortStableFunc(found, func(a, b []T) int { return len(b) - len(a) })
	return found
}

func newest[T any](group []T) []T { return group[max(0, len(group)-maxExamples):] }

func (v *Reviewer) refusals(ctx context.Context, all []api.Refusal) (symptoms []symptom, err error) {
	key := func(r api.Refusal) string { return fmt.Sprint(r.Destination, " ", r.ByOwner) }
	for _, group := range groups(all, oftenRefused, key) {
		last, who := group[len(group)-1], "Sentinel"
		if last.ByOwner {
			who = "You"
		}
		s := newSymptom("refusal", key(last), last.Index, "%s refused %d actions towards %s.", who, len(group), last.Destination)
		if last.ByOwner {
			s.host = last.Host
		}
		for _, r := range newest(group) {
			e := routine.Entry{From: "audit log", Source: api.Source{Kind: "record", ID: fmt.Sprint(r.Index), Time: r.Time, Text: r.Summary + " " + r.Reason}}
			if e.Origins, err = v.Of(ctx, r.Task, r.Labels|label.Untrusted); err != nil {
				return nil, err
			}
			s.examples = append(s.examples, e)
		}
		symptoms = append(symptoms, s)
	}
	return symptoms, nil
}

func failing(all []failure) (symptoms []symptom) {
	for _, group := range groups(all, oftenFailed, func(f failure) string { return f.call.Name }) {
		last := group[len(group)-1]
		s := newSymptom("error", last.call.Name, last.ID, "The tool %.64q failed %d times.", last.call.Name, len(group))
		s.examples = examples(group)
		symptoms = append(symptoms, s)
	}
	turns := slices.DeleteFunc(slices.Clone(all), func(f failure) bool { return f.Role == llm.Result })
	if len(turns) >= oftenFailed { // no model sees a notice, and it says why already
		last := turns[len(turns)-1]
		s := newSymptom("error", "", last.ID, "%d turns ended without an answer.", len(turns))
		s.Cause, s.Remedy, s.examples = "The last one said: "+last.Text, "`bailey doctor` tries the model and the services.", []routine.Entry{routine.Said(last.Message)}
		symptoms = append(symptoms, s)
	}
	return symptoms
}

// spending needs no model, and so no model hears what was spent.
func spending(t api.Troubles, month string) (symptoms []symptom) {
	for _, b := range t.Budgets {
		if b.SpentMonth > 0 && b.SpentMonth*100 >= b.Month*nearPercent {
			s := newSymptom("spending", string(b.Currency), month, "The payments of the last 31 days come to %s, of a budget of %s.",
				money.Amount{Minor: b.SpentMonth, Currency: b.Currency}, money.Amount{Minor: b.Month, Currency: b.Currency})
			s.Cause, s.Remedy = "`bailey money ledger` lists them, with who approved each.", "Payments over the budget are refused. `bailey money budget` changes it."
			symptoms = append(symptoms, s)
		}
	}
	for _, day := range t.Tokens.Days[:min(len(t.Tokens.Days), 1)] {
		if day.Counted > 0 && day.Counted*100 >= t.Tokens.Cap*nearPercent {
			s := newSymptom("spending", "tokens", day.Date, "On %s the model used %d tokens, of a cap of %d.", day.Date, day.Counted, t.Tokens.Cap)
			name, used := largest(day)
			s.Cause, s.Remedy = fmt.Sprintf("The largest part, %d, went to %s.", used, name), "Pause what you do not need with `bailey schedule`, or raise the cap with `bailey model cap`."
			symptoms = append(symptoms, s)
		}
	}
	return symptoms
}

func largest(day api.TokenDay) (name string, used int) {
	parts := map[string]int{"your chats": day.Counted}
	for loop, n := range day.Loops {
		parts["the background loop "+loop], parts["your chats"] = n, parts["your chats"]-n
	}
	name = slices.MaxFunc(slices.Sorted(maps.Keys(parts)), func(a, b string) int { return cmp.Compare(parts[a], parts[b]) })
	return name, parts[name]
}

// ReviewSkills is the daily review of the skills after which the agent's calls failed.
func (v *Reviewer) ReviewSkills(ctx context.Context) error {
	failed, upto, err := v.failures(ctx, skillsMark)
	if err != nil {
		return err
	}
	var symptoms []symptom
	for _, group := range groups(failed, 1, func(f failure) string { return f.skill }) {
		last := group[len(group)-1]
		skill, err := v.Skills.Get(ctx, last.skill)
		if err != nil { // it was removed, or never there
			continue
		}
		// Its text is in the key, so a skill that has been changed is reviewed anew.
		s := newSymptom("skill", skill.Text, last.ID, "After the agent loaded the skill %s, %d of its calls failed.", skill.Name, len(group))
		text := routine.Entry{From: "skill", Limit: 6000, Source: api.Source{Kind: "skill", ID: skill.Name, Time: v.Now(), Text: skill.Text}}
		s.Skill, s.examples = skill.Name, append([]routine.Entry{text}, examples(group)...)
		symptoms = append(symptoms, s)
	}
	return v.record(ctx, symptoms, func(tx *sql.Tx) error { return items.SetMark(tx, skillsMark, upto) })
}
