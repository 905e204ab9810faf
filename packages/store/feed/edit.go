package feed

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"strings"

	"bailey/packages/api"
	"bailey/packages/label"
	"bailey/packages/store/ask"
	"bailey/packages/store/db"
	"bailey/packages/store/routine"
)

const (
	maxStories  = 6
	maxFindings = 6000 // bytes that the editor sees of a topic's
	maxRecent   = 5    // editions whose headlines it sees
	maxTastes   = 10
)

var editions = routine.Table[[]api.Story]{Layer: "feed edition", Keep: 500, Text: func(stories []api.Story) (text string) {
	for _, s := range stories {
		text += routine.Lines(s.Headline, s.Text, s.Topic) + routine.Quoted(s.Sources) + "\n"
	}
	return text
}}

func (p Press) editions(ctx context.Context, page api.FeedPage) ([]api.Edition, error) {
	if page.Limit < 0 {
		return nil, errors.New("ask for at least one edition")
	}
	before := int64(math.MaxInt64)
	if !page.Before.IsZero() {
		before = page.Before.UnixMilli()
	}
	rows, err := db.Get(ctx, p.DB, func(tx *sql.Tx) ([]routine.Row[[]api.Story], error) {
		return editions.Select(tx, cmp.Or(page.Limit, 20), `time < ?`, before)
	})
	all := []api.Edition{}
	for _, r := range rows {
		all = append(all, api.Edition{ID: r.Key(), Time: r.Time, Stories: r.Body, Labels: r.Labels})
	}
	return all, err
}

// Edit makes at most one edition, from the findings that are fresh. Those that do not fit wait for the next hour.
func (p Press) Edit(ctx context.Context) error {
	all, err := db.Get(ctx, p.DB, followed)
	fresh := slices.DeleteFunc(all, func(f following) bool { return !f.report.Body.Fresh })
	if err != nil || len(fresh) == 0 {
		return err
	}
	m, err := p.Material(ctx)
	if err != nil {
		return err
	}
	limit := min(maxFindings, m.Room()/2)
	shown := slices.DeleteFunc(fresh, func(f following) bool {
		e := routine.Kept(f.report, "findings", "Topic: "+f.topic.Body.Title+". "+f.report.Body.Findings)
		e.Limit, e.Labels = limit, e.Labels|f.topic.Labels|label.Untrusted
		return m.Add(e) == 0
	})
	background, err := db.Get(ctx, p.DB, p.background)
	if err != nil {
		return err
	}
	m.Add(background...)
	var stories []api.Story
	_, asked := ask.JSON(ctx, p.Model("feed"), "feed", m.String(), func(d *decision) (err error) {
		stories, err = d.stories(shown)
		return err
	})
	return p.Conclude(ctx, asked, func(tx *sql.Tx) (err error) {
		if len(stories) > 0 {
			_, err = editions.Add(tx, routine.Row[[]api.Story]{Time: p.Now(), Body: stories}, m.Origins)
		}
		return err
	}, func(tx *sql.Tx) error {
		now, err := followed(tx) // a look may have replaced a report meanwhile
		for _, f := range now {
			if slices.ContainsFunc(shown, func(s following) bool {
				return s.topic.ID == f.topic.ID && s.report.Body.Findings == f.report.Body.Findings
			}) {
				_, failed := reports.Change(tx, f.report.Key(), routine.Origins{}, func(r *report) { r.Fresh = false })
				err = errors.Join(err, failed)
			}
		}
		return err
	})
}

// background is what was published lately, and what the owner likes.
func (p Press) background(tx *sql.Tx) (entries []routine.Entry, err error) {
	recent, err := editions.Select(tx, maxRecent, `true`)
	if err != nil {
		return nil, err
	}
	for _, r := range recent {
		var headlines []string
		for _, s := range r.Body {
			headlines = append(headlines, s.Headline)
		}
		entries = append(entries, routine.Kept(r, "published", strings.Join(headlines, "; ")))
	}
	tastes, err := routine.Facts(tx, p.Now(), maxTastes, "preference", "plan")
	return append(entries, tastes...), err
}

type decision struct {
	Stories []struct {
		Headline string   `json:"headline"`
		Text     string   `json:"text"`
		Sources  []string `json:"sources"`
	} `json:"stories"`
}

// stories checks the editor's answer. The editor has read private facts, so it
// may give only addresses that an errand found: one of its own making could
// carry those facts to a site with the owner's click.
func (d *decision) stories(shown []following) (stories []api.Story, err error) {
	if d.Stories == nil {
		return nil, errors.New(`"stories" is missing`)
	}
	for _, in := range d.Stories[:min(len(d.Stories), maxStories)] {
		s := api.Story{Headline: in.Headline, Text: in.Text}
		if err := routine.Tidy(routine.Field{Name: "headline", Text: &s.Headline, Limit: 150}, routine.Field{Name: "text", Text: &s.Text, Limit: 800}); err != nil {
			return nil, err
		}
		if strings.Contains(s.Headline+s.Text, "://") {
			return nil, errors.New(`addresses belong in "sources" only`)
		}
		for _, f := range shown {
			for _, page := range append(addresses(f.report.Body.Findings, 100), f.report.Body.Pages...) {
				if slices.Contains(in.Sources, page) && !slices.ContainsFunc(s.Sources, func(known api.Source) bool { return known.URL == page }) {
					s.Topic = cmp.Or(s.Topic, f.topic.Body.Title)
					s.Sources = append(s.Sources, api.Source{Kind: "page", URL: page, Text: host(page), Time: f.report.Body.Searched, Untrusted: true})
				}
			}
		}
		if len(s.Sources) == 0 {
			return nil, errors.New("a story has no source that is in the findings")
		}
		stories = append(stories, s)
	}
	return stories, nil
}

func host(page string) string { return strings.Split(page, "/")[2] }
