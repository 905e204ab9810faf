package memory

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/label"
	"bailey/packages/store/chats"
	"bailey/packages/store/items"
	"bailey/packages/store/secrets"
	"bailey/packages/tool"
)

// Tools returns what the agent can do with memory.
func (m *Memory) Tools() []tool.Tool {
	return []tool.Tool{
		tool.New("remember", "Keep one lasting fact or rule.",
			`"text":{"type":"string"},
			"quote":{"type":"string","description":"the exact words in the owner's latest message that say it, if any"},
			"kind":{"type":"string","enum":["`+strings.Join(api.FactKinds, `","`)+`"]},
			"person":{"type":"string","description":"whom it is about, if not the owner"},
			"until":{"type":"string","description":"its last day, YYYY-MM-DD"},
			"replaces":{"type":"array","items":{"type":"integer"}}`, []string{"text"}, m.remember),
		tool.New("memory_search", "Search facts, notes, earlier chats and the owner's files.",
			`"query":{"type":"string"}`, []string{"query"}, m.searchTool),
		tool.New("memory_read", "Read people/NAME.md or notes/YYYY-MM-DD.md, or #NUMBER for a fact's source.",
			`"name":{"type":"string"}`, []string{"name"}, m.readTool),
		tool.New("standing_edit", "Change a standing file. The owner approves it on a card.",
			`"name":{"type":"string","enum":["`+strings.Join(standingFiles, `","`)+`"]},
			"old":{"type":"string","description":"the text to replace; leave out to append"},
			"new":{"type":"string"}`, []string{"name", "new"}, m.editTool),
		tool.New("keep_no_page", "Delete a person's page and keep none from now on.",
			`"person":{"type":"string"}`, []string{"person"}, m.noPageTool),
		tool.New("forget", "Erase something everywhere. The owner approves it on a card.",
			`"text":{"type":"string","description":"its few telling words"}`, []string{"text"}, m.forgetTool),
	}
}

// request returns the owner's message that a call's turn answers, if there is one.
func request(tx *sql.Tx, c tool.Call) ([]api.Message, error) {
	return chats.Select(tx, `WHERE task = ? AND task != '' AND`+items.OwnersWords, c.Job.Task)
}

type rememberArguments struct {
	api.NewFact
	Quote string `json:"quote"`
}

func (m *Memory) remember(ctx context.Context, c tool.Call, a rememberArguments) (string, label.Set, error) {
	claim := items.Claim{NewFact: a.NewFact, Labels: c.Labels, Time: m.Now()}
	var f api.Fact
	err := m.change(ctx, func(tx *sql.Tx) error {
		said, err := request(tx, c)
		if err != nil {
			return err
		}
		for _, message := range said {
			claim.Messages = append(claim.Messages, message.ID)
		}
		if _, claim.Quote, _ = quoted(said, a.Quote); a.Quote == "" {
			_, claim.Quote, _ = quoted(said, a.Text)
		}
		f, err = items.Learn(tx, claim)
		return err
	})
	if err != nil {
		return "", items.Plain, err
	}
	text := "Remembered: " + describe(f, m.Now())
	if a.Quote != "" && f.Quote == "" {
		text += "\nThe quote is not in the owner's latest message, so this is not kept as their word."
	}
	return text, f.Labels, nil
}

func (m *Memory) searchTool(ctx context.Context, _ tool.Call, a struct{ Query string }) (string, label.Set, error) {
	hits, err := m.Search(ctx, api.MemoryQuery{Text: a.Query})
	if err == nil && len(hits) == 0 {
		return "Nothing was found. Try other words.", items.Plain, nil
	}
	text, labels := listHits(hits, m.Now())
	return text, labels, err
}

// listHits gives a hit a line, so that none can pose as another.
func listHits(hits []api.MemoryHit, now time.Time) (string, label.Set) {
	const maxHit = 1200 // bytes
	var b strings.Builder
	labels := items.Plain
	for _, h := range hits {
		labels |= h.Labels
		if h.Fact != nil {
			fmt.Fprintf(&b, "- fact: %s\n", describe(*h.Fact, now))
			continue
		}
		fmt.Fprintf(&b, "- %s, %s", h.Kind, h.Time.In(now.Location()).Format(time.DateOnly))
		if from := h.Speaker + h.File; from != "" {
			fmt.Fprintf(&b, ", from %q", from)
		}
		if h.Labels.Has(label.Untrusted) {
			b.WriteString(" " + untrustedMark)
		}
		fmt.Fprintf(&b, ": %q\n", secrets.Excerpt(h.Text, maxHit))
	}
	return b.String(), labels
}

func (m *Memory) readTool(ctx context.Context, _ tool.Call, a struct{ Name string }) (text string, labels label.Set, err error) {
	if !strings.HasPrefix(a.Name, "#") {
		err = m.DB.Read(ctx, func(tx *sql.Tx) (err error) {
			r := m.reader(tx, label.All)
			text, err = r.page(strings.TrimPrefix(a.Name, "/memory/"))
			labels = r.saw
			return err
		})
		return text, labels | items.Plain, err
	}
	e, err := m.Explain(ctx, a.Name)
	if err != nil {
		return "", items.Plain, err
	}
	hits := []api.MemoryHit{{Fact: &e.Fact, Labels: e.Fact.Labels}}
	for _, f := range e.Replaced {
		hits = append(hits, api.MemoryHit{Fact: &f, Labels: f.Labels})
	}
	text, labels = listHits(append(hits, e.Sources...), m.Now())
	return text, labels, nil
}
