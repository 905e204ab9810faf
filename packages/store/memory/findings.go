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
	"bailey/packages/store/items"
	"bailey/packages/store/secrets"
	"bailey/packages/store/words"
)

const maxNote = 1000 // bytes

// findings are the model's answer in a pass; prompts/extract.md gives the format.
type findings struct {
	Facts []struct {
		api.NewFact
		evidence
		Confidence float64 `json:"confidence"`
	} `json:"facts"`
	Confirm []verdict `json:"confirm"`
	End     []verdict `json:"end"`
	Note    string    `json:"note"`
}

type evidence struct {
	Message int64  `json:"message"`
	Quote   string `json:"quote"`
}

type verdict struct {
	evidence
	Fact int64 `json:"fact"`
}

func extract(ctx context.Context, model ask.Model, input string) (findings, error) {
	answer, err := ask.Text(ctx, model, "extract", input)
	if err != nil {
		return findings{}, err
	}
	return parseFindings(answer)
}

func parseFindings(answer string) (findings, error) {
	return ask.Parse(answer, func(found *findings) error {
		if found.Facts == nil {
			return errors.New("it was not the JSON that was asked for")
		}
		return nil
	})
}

// quoted finds a quote in one of the owner's messages, and widens it to whole sentences.
func quoted(messages []api.Message, quote string) (source api.Message, sentences string, ok bool) {
	phrase := words.NewPhrase(strings.Trim(quote, ` "“”`))
	for _, m := range messages {
		if sentences, ok := phrase.Quoted(m.Text); ok {
			return m, sentences, true
		}
	}
	return api.Message{}, "", false
}

// check looks in the cited message first: models copy words better than numbers.
func (b batch) check(e evidence) (api.Message, string, bool) {
	cited := slices.DeleteFunc(slices.Clone(b.messages), func(m api.Message) bool { return m.ID != e.Message })
	return quoted(append(cited, b.messages...), e.Quote)
}

func (b batch) shown(id int64) bool {
	return slices.ContainsFunc(b.known, func(f api.Fact) bool { return f.ID == id })
}

// apply stores the findings whose quotes are the owner's.
func (b batch) apply(tx *sql.Tx, found findings, zone *time.Location, total *api.Tidied) error {
	total.Messages += len(b.messages)
	if b.invents(found) {
		found.Note = "" // it has no quote of its own to check
	}
	for _, f := range found.Facts {
		source, quote, ok := b.check(f.evidence)
		if !ok {
			total.Rejected++
			continue
		}
		f.Replaces = slices.DeleteFunc(f.Replaces, func(id int64) bool { return !b.shown(id) })
		_, err := items.Learn(tx, items.Claim{NewFact: f.NewFact, Quote: quote, Confidence: f.Confidence, Time: source.Time.In(zone), Messages: []int64{source.ID}})
		switch {
		case errors.Is(err, items.ErrRefused):
			total.Rejected++
		case err != nil:
			return err
		default:
			total.Learned++
		}
	}
	return errors.Join(
		b.judge(found.Confirm, &total.Confirmed, total, func(id int64, m api.Message) error { return items.Confirm(tx, id, m.Time, m.ID) }),
		b.judge(found.End, &total.Ended, total, func(id int64, m api.Message) error { return items.End(tx, id, m.Time) }),
		b.note(tx, found.Note, zone))
}

// invents reports whether the answer quotes words that the owner never wrote.
func (b batch) invents(found findings) bool {
	var cited []evidence
	for _, f := range found.Facts {
		cited = append(cited, f.evidence)
	}
	for _, v := range slices.Concat(found.Confirm, found.End) {
		cited = append(cited, v.evidence)
	}
	return slices.ContainsFunc(cited, func(e evidence) bool {
		_, _, ok := b.check(e)
		return !ok && words.Any(e.Quote)
	})
}

func (b batch) judge(verdicts []verdict, count *int, total *api.Tidied, apply func(int64, api.Message) error) error {
	for _, v := range verdicts {
		source, _, ok := b.check(v.evidence)
		if !ok || !b.shown(v.Fact) {
			total.Rejected++
			continue
		}
		if err := apply(v.Fact, source); err != nil {
			return err
		}
		*count++
	}
	return nil
}

// note adds to the day's notes. It counts as coming from the whole batch.
func (b batch) note(tx *sql.Tx, text string, zone *time.Location) error {
	if !words.Any(text) {
		return nil
	}
	var ids []int64
	for _, m := range b.messages {
		ids = append(ids, m.ID)
	}
	at := b.messages[len(b.messages)-1].Time.In(zone)
	_, err := items.Add(tx, items.Item{Layer: items.Note, Name: at.Format(time.DateOnly), Time: at, Labels: items.Plain, Text: secrets.Excerpt(text, maxNote)}, ids...)
	return err
}
