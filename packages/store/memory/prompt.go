package memory

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"bailey/instance"
	"bailey/packages/api"
	"bailey/packages/label"
	"bailey/packages/store/ask"
	"bailey/packages/store/items"
)

// Budgets of the standing prompt, in bytes.
const (
	MaxStanding = 16_000 // the five files that the owner writes, together
	MaxFacts    = 8000   // MEMORY.md, and at most a sixth of the model's context
	maxPeople   = 800

	// MaxPrompt bounds all of it, headings included.
	MaxPrompt = MaxStanding + MaxFacts + maxPeople + maxDream + 2000
)

// standing returns the standing prompt, and its labels.
func (m *Memory) standing(tx *sql.Tx, tokens int) ([]string, label.Set, error) {
	labels := items.Plain
	files := instance.Prompt("memory")
	for _, name := range standingFiles {
		f, err := readStanding(tx, name)
		if err != nil {
			return nil, 0, err
		}
		if strings.TrimSpace(f.Text) != "" {
			files, labels = files+section(name, f.Text), labels|f.Labels
		}
	}
	learned, err := m.learned(tx, min(MaxFacts, tokens*ask.BytesPerToken/6))
	if learned == "" {
		return []string{files}, labels, err
	}
	return []string{files, learned}, labels, err
}

func section(title, text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return "\n# " + title + "\n" + text + "\n"
}

// A learning is the text of what was learned, with all that it depends on.
type learning struct {
	revision items.Revision
	budget   int
	zone     string
	text     string
}

// learned keeps its last text, so that a full memory does not slow the start of a turn.
func (m *Memory) learned(tx *sql.Tx, budget int) (string, error) {
	now := m.Now()
	revision, known, err := items.RevisionAt(tx, now)
	if err != nil {
		return "", err
	}
	l := &learning{revision: revision, budget: budget, zone: now.Location().String()}
	if last := m.lastLearned.Load(); known && last != nil && last.revision == l.revision && last.budget == l.budget && last.zone == l.zone {
		return last.text, nil
	}
	if l.text, err = m.writeLearned(tx, budget); err == nil {
		m.lastLearned.Store(l)
	}
	return l.text, err
}

func (m *Memory) writeLearned(tx *sql.Tx, budget int) (string, error) {
	facts, err := m.memoryFile(tx, budget)
	if err != nil {
		return "", err
	}
	dream, err := items.Get(tx, items.Dream, "")
	if err != nil {
		return "", err
	}
	people, err := items.People(tx, 40)
	var names []string
	size := 0
	for _, p := range people {
		if size += len(p.Name) + 2; !p.NoPage && size <= maxPeople {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names) // so that a mention does not change the prompt
	return section(memoryName, facts) + section("People with a page", strings.Join(names, ", ")) +
		section("Your own advice on this owner, which they have not confirmed", dream.Text), err
}

// memoryFile returns MEMORY.md: the current facts that matter most, and in the
// last quarter of the budget the newest, so that neither crowds out the other.
func (m *Memory) memoryFile(tx *sql.Tx, budget int) (string, error) {
	const shortestLine = 32
	now := m.Now()
	ranked, err := items.Facts(tx, `WHERE rank > 0 AND`+items.IsCurrent+`ORDER BY rank DESC, times DESC, confirmed DESC LIMIT ?`, now.UnixMilli(), budget/shortestLine)
	if err != nil {
		return "", err
	}
	newest, err := items.Facts(tx, `WHERE +rank > 0 AND`+items.IsCurrent+`ORDER BY facts.id DESC LIMIT ?`, now.UnixMilli(), budget/shortestLine/4)
	lines := map[int64]string{}
	var chosen []api.Fact
	size := 0
	fill := func(facts []api.Fact, limit int) {
		for _, f := range facts {
			if line := factLine(f, now.Location()); lines[f.ID] == "" && size+len(line) <= limit {
				lines[f.ID], chosen, size = line, append(chosen, f), size+len(line)
			}
		}
	}
	fill(ranked, budget*3/4)
	fill(newest, budget)
	fill(ranked, budget)
	slices.SortFunc(chosen, func(a, b api.Fact) int { return cmp.Compare(a.ID, b.ID) })
	var b strings.Builder
	for _, f := range chosen {
		b.WriteString(lines[f.ID])
	}
	return b.String(), err
}

// factLine holds nothing of a fact but what has Plain labels.
func factLine(f api.Fact, zone *time.Location) string {
	text, _ := items.Vouched(f)
	if !items.IsPlain(f.Labels) {
		f.To = time.Time{} // its writer chose the date, which has room for a code
	}
	return "- " + text + " " + factTag(f, zone, f.Origin == api.FromAgent && items.IsPlain(f.Labels)) + "\n"
}

func factTag(f api.Fact, zone *time.Location, inferred bool) string {
	tag := fmt.Sprintf("(#%d, %s", f.ID, f.From.In(zone).Format(time.DateOnly))
	switch {
	case f.ReplacedBy != 0:
		tag += fmt.Sprintf(", replaced by #%d", f.ReplacedBy)
	case !f.To.IsZero():
		tag += ", until " + f.To.Add(-time.Millisecond).In(zone).Format(time.DateOnly)
	}
	if f.Kind == "rule" {
		tag += ", rule"
	}
	if inferred {
		tag += ", inferred"
	}
	return tag + ")"
}
