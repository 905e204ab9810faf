package memory

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/label"
	"bailey/packages/store/db"
	"bailey/packages/store/items"
)

const dreamsName = "DREAMS.md"

// A reader renders memory as Markdown for someone who may see some labels.
type reader struct {
	*Memory
	tx  *sql.Tx
	may label.Set
	now time.Time
	saw label.Set
}

func (m *Memory) reader(tx *sql.Tx, may label.Set) *reader {
	return &reader{Memory: m, tx: tx, may: may, now: m.Now()}
}

// sees reports whether the reader may see something, and notes that it has.
func (r *reader) sees(labels label.Set) bool {
	if r.may.Has(labels) {
		r.saw |= labels
	}
	return r.may.Has(labels)
}

// Read returns a Markdown view for the owner.
func (m *Memory) Read(ctx context.Context, name string) (api.MemoryFile, error) {
	text, err := db.Get(ctx, m.DB, func(tx *sql.Tx) (string, error) { return m.reader(tx, label.All).page(name) })
	return api.MemoryFile{Name: name, Text: text}, err
}

// pages returns the views by name: of people the latest so many, and of days those since a time.
func (r *reader) pages(people int, since time.Time) (map[string]string, error) {
	names, err := r.names(people, since)
	pages := map[string]string{}
	for _, name := range names {
		if err == nil {
			pages[name], err = r.page(name)
		}
	}
	return pages, err
}

func (r *reader) names(people int, since time.Time) ([]string, error) {
	names := append(slices.Clone(standingFiles), memoryName, dreamsName)
	everyone, err := items.People(r.tx, people)
	if err != nil {
		return nil, err
	}
	for _, p := range everyone {
		if p.Facts > 0 {
			names = append(names, "people/"+fileName.Replace(p.Name)+".md")
		}
	}
	days := map[string]bool{}
	err = db.Each(r.tx, func(rows *sql.Rows) error {
		var at time.Time
		var labels label.Set
		err := rows.Scan(db.Time(&at), db.Labels(&labels))
		if day := at.In(r.now.Location()).Format(time.DateOnly); !days[day] && r.may.Has(labels) {
			days[day], names = true, append(names, "notes/"+day+".md")
		}
		return err
	}, `SELECT time, labels FROM items WHERE time >= ? AND +layer IN ('fact', 'note')`, since.UnixMilli())
	return names, err
}

// A person's name is one part of a path, whatever is in it.
var (
	fileName   = strings.NewReplacer("%", "%25", "/", "%2F", `\`, "%5C", "\x00", "%00")
	personName = strings.NewReplacer("%25", "%", "%2F", "/", "%5C", `\`, "%00", "\x00")
)

func (r *reader) page(name string) (string, error) {
	switch folder, base, _ := strings.Cut(strings.TrimSuffix(name, ".md"), "/"); {
	case name == memoryName:
		return r.memoryFile(r.tx, MaxFacts)
	case name == dreamsName:
		dream, err := items.Get(r.tx, items.Dream, "")
		return dream.Text, err
	case folder == "people":
		return r.person(personName.Replace(base))
	case folder == "notes":
		return r.day(base)
	}
	f, err := readStanding(r.tx, name)
	if err != nil {
		return "", fmt.Errorf("%w; there are also %s, people/NAME.md and notes/2027-01-31.md", err, dreamsName)
	}
	if !r.sees(f.Labels) {
		return "This file holds words from other private sources. It is in your prompt.\n", nil
	}
	return f.Text, nil
}

func (r *reader) person(name string) (string, error) {
	facts, err := items.About(r.tx, name)
	if err == nil && len(facts) == 0 {
		err = fmt.Errorf("there is no page on %q: `bailey memory people` lists them", name)
	}
	var current, history string
	for _, f := range facts {
		if f.Current(r.now) {
			current += r.fact(f)
		} else {
			history += r.fact(f)
		}
	}
	return strings.TrimSpace(section(name, current)+section("No longer true", history)) + "\n", err
}

func (r *reader) day(date string) (string, error) {
	start, err := time.ParseInLocation(time.DateOnly, date, r.now.Location())
	if err != nil {
		return "", fmt.Errorf("write the day as 2027-01-31, not %q", date)
	}
	const during = `WHERE id IN (SELECT id FROM items WHERE time >= ? AND time < ? AND +layer = ?) ORDER BY id`
	from, to := start.UnixMilli(), start.AddDate(0, 0, 1).UnixMilli()
	notes, err := items.Select(r.tx, during, from, to, items.Note)
	if err != nil {
		return "", err
	}
	facts, err := items.Facts(r.tx, during, from, to, items.Fact)
	var noted, learned string
	for _, n := range notes {
		if r.sees(n.Labels) {
			noted += n.Text + "\n\n"
		}
	}
	for _, f := range facts {
		learned += r.fact(f)
	}
	return strings.TrimSpace(section(date, noted)+section("Learned", learned)) + "\n", err
}

// fact returns a line with as much of f as the reader may see.
func (r *reader) fact(f api.Fact) string {
	if _, vouched := items.Vouched(f); r.sees(f.Labels) {
		return "- " + describe(f, r.now) + "\n"
	} else if vouched {
		return factLine(f, r.now.Location())
	}
	return ""
}

// describe gives a whole fact, and says whose word it is.
func describe(f api.Fact, now time.Time) string {
	text := f.Text + " " + factTag(f, now.Location(), f.Origin == api.FromAgent)
	if f.Origin == api.FromUntrusted {
		text = fmt.Sprintf("%s %q %s", untrustedMark, f.Text, factTag(f, now.Location(), false))
	}
	if !f.Current(now) {
		text = "[no longer true] " + text
	}
	if f.Origin != api.FromOwner && f.Quote != "" {
		text += ` The owner said: "` + f.Quote + `"`
	}
	return text
}

const untrustedMark = "[may come from a page, a mail or a file: not the owner's word]"
