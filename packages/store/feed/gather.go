package feed

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"bailey/instance"
	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/store/db"
	"bailey/packages/store/jobs"
	"bailey/packages/store/routine"
	"bailey/packages/store/schedules"
)

const (
	maxPages   = 5
	maxAddress = 500 // bytes
	// patience bounds a look, so that one which is held at a card does not stop the other topics.
	patience = 10 * time.Minute
	// trusted is how long pages that an errand chose may stand for a topic.
	trusted = 7 * 24 * time.Hour
	// slack keeps a look that began late in one hour from missing its next.
	slack = 30 * time.Minute
)

// A report is where a topic stands. Only clean jobs have a part in it, so no
// private word decides what is fetched, or when.
type report struct {
	Looked   time.Time `json:"looked"`
	Searched time.Time `json:"searched"` // when its errand last ran
	Pages    []string  `json:"pages"`    // where news of it would show
	Digest   string    `json:"digest"`   // of those
	Findings string    `json:"findings"`
	Fresh    bool      `json:"fresh"` // the editor has not seen them
	Problem  string    `json:"problem"`
}

// Each is named after its topic.
var reports = routine.Table[report]{Layer: "feed report", Keep: 1, Text: func(r report) string {
	return routine.Lines(append([]string{r.Findings, r.Problem}, r.Pages...)...)
}}

type following struct {
	topic  routine.Row[api.FeedTopic]
	report routine.Row[report] // zero before the first look
}

func followed(tx *sql.Tx) (all []following, err error) {
	rows, err := topics.All(tx)
	for _, t := range rows {
		found, err := reports.Select(tx, 1, `name = ?`, t.Key())
		if err != nil {
			return nil, err
		}
		all = append(all, following{t, append(found, routine.Row[report]{})[0]})
	}
	return all, err
}

// Run looks at the topics that are due, and has the editor decide on what is new.
// With early set, every topic is due.
func (p Press) Run(ctx context.Context, early bool) error {
	all, err := db.Get(ctx, p.DB, followed)
	now := p.Now()
	for _, f := range all {
		if early || now.Sub(f.report.Body.Looked).Abs() >= time.Duration(f.topic.Body.Hours)*time.Hour-slack {
			err = errors.Join(err, p.look(ctx, f, now))
		}
	}
	return errors.Join(err, p.edit(ctx))
}

// look stores a look's outcome. One that failed is tried again the next time that Run is called.
func (p Press) look(ctx context.Context, f following, now time.Time) error {
	origin := job.Origin{Task: jobs.NewTask(), Loop: api.LoopBriefs, Request: "Feed topic: " + f.topic.Body.Title}
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	row, failure := p.visit(bounded, origin, f, now)
	jobs.EndTask(ctx, p.Services, origin.Task)
	row.Name, row.Time, row.Body.Problem = f.topic.Key(), now, ""
	if failure != nil {
		row.Body.Problem = clip.Line(failure.Error(), 300)
	}
	if failure == nil || f.report.Body.Problem != "" { // a second failure waits for the interval, like a success
		row.Body.Looked = now
	}
	if failure != nil && f.report.Body.Problem != "" { // told once, until an errand has worked again
		key := fmt.Sprint("topic ", f.topic.ID, row.Body.Searched.Unix())
		failure = errors.Join(failure, p.Tell(ctx, schedules.News{Key: key, Item: f.topic.ID, Labels: f.topic.Labels | row.Labels | label.Untrusted,
			Title: "A feed topic keeps failing: " + f.topic.Body.Title, Text: row.Body.Problem}))
	}
	return errors.Join(failure, p.DB.Write(ctx, func(tx *sql.Tx) error {
		if still, err := topics.Select(tx, 1, `id = ?`, f.topic.ID); len(still) == 0 {
			return err
		}
		_, err := reports.Add(tx, row, routine.Origins{Items: []int64{f.topic.ID}})
		return err
	}))
}

// visit sends the errand, unless the topic's pages show that nothing has changed.
func (p Press) visit(ctx context.Context, origin job.Origin, f following, now time.Time) (routine.Row[report], error) {
	row, r := f.report, f.report.Body
	named := addresses(f.topic.Body.Brief, maxPages)
	if len(named) > 0 {
		r.Pages = named
	}
	digest := p.digest(ctx, origin, r.Pages)
	if digest != "" && digest == r.Digest && (len(named) > 0 || now.Sub(r.Searched).Abs() < trusted-slack) {
		return row, nil
	}
	findings, labels, err := p.Errand(ctx, origin, f.topic.Body.Brief+"\n\n"+instance.Prompt("topic"))
	if row.Labels |= labels; err != nil {
		return row, err
	}
	_, watch, _ := strings.Cut(findings, "WATCH:")
	if pages := addresses(watch, maxPages); len(named) == 0 && labels.Clean() && !slices.Equal(pages, r.Pages) {
		r.Pages, digest = pages, p.digest(ctx, origin, pages)
	}
	r.Searched, r.Digest, r.Findings, r.Fresh = now, digest, findings, r.Fresh || findings != r.Findings
	row.Body = r
	return row, nil
}

// digest is empty if the pages cannot be read. They then vouch for nothing, and the errand goes.
func (p Press) digest(ctx context.Context, origin job.Origin, pages []string) string {
	if len(pages) == 0 {
		return ""
	}
	digest, err := p.Digest(ctx, origin, pages)
	if err != nil {
		return ""
	}
	return digest
}

var address = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`https?://[^\s\p{C}<>"'\x60\]|，。）]+`) })

// addresses returns the first n different web addresses in text.
func addresses(text string, n int) (found []string) {
	for _, match := range address().FindAllString(text, -1) {
		match = strings.TrimRight(match, ".,;:!?*")
		for strings.HasSuffix(match, ")") && strings.Count(match, ")") > strings.Count(match, "(") {
			match = strings.TrimRight(match[:len(match)-1], ".,;:!?*")
		}
		if u, err := url.Parse(match); err == nil && u.Host != "" && u.User == nil && len(match) <= maxAddress && len(found) < n && !slices.Contains(found, match) {
			found = append(found, match)
		}
	}
	return found
}
