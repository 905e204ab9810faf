package memory

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/label"
	"bailey/packages/llm"
	"bailey/packages/store/chats"
	"bailey/packages/store/items"
)

const messagesPerDay = 110 // 200,000 in five years

// A life writes made-up chat whose words are spread as a language's are.
type life struct {
	*rand.Rand
	zipf       *rand.Zipf
	vocabulary []string
	now        time.Time
	messages   int
	queries    []string
}

func newLife(messages int) *life {
	r := rand.New(rand.NewPCG(1, 2))
	l := &life{Rand: r, now: time.Now().AddDate(0, 0, -1-messages/messagesPerDay)}
	l.vocabulary = strings.Fields("the I to and a you of it is that in for was my with on have this be at we so but what are")
	for len(l.vocabulary) < 60_000 {
		var word []byte
		for range 2 + r.IntN(3) {
			word = append(word, "bcdfghklmnprstvz"[r.IntN(16)], "aeiou"[r.IntN(5)])
		}
		l.vocabulary = append(l.vocabulary, string(word))
	}
	l.zipf = rand.NewZipf(r, 1.1, 2.7, uint64(len(l.vocabulary)-1))
	return l
}

// text has about n words.
func (l *life) text(n int) string {
	words := make([]string, n/2+l.IntN(n))
	for i := range words {
		if words[i] = l.vocabulary[l.zipf.Uint64()]; l.IntN(12) == 0 {
			words[i] += "."
		}
	}
	return strings.Join(words, " ")
}

// turn stores a question and its answer. One in five has a tool call, one in
// eight teaches a fact, and one in ten leaves a note.
func (l *life) turn(tx *sql.Tx, extra string) {
	said := []llm.Message{{Role: llm.User, Text: l.text(18) + extra}}
	if l.IntN(5) == 0 {
		said = append(said, llm.Message{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "c", Name: "shell", Arguments: `{"command":"` + l.text(8) + `"}`}}},
			llm.Message{Role: llm.Result, CallID: "c", Text: l.text(250)})
	}
	var first api.Message
	task := fmt.Sprint("task", l.messages)
	for i, m := range append(said, llm.Message{Role: llm.Assistant, Text: l.text(60) + extra}) {
		l.messages, l.now = l.messages+1, l.now.Add(24*time.Hour/messagesPerDay)
		if stored := must(chats.Append(tx, api.Message{Message: m, Chat: api.MainChat, Task: task, Time: l.now, Labels: label.Chat})); i == 0 {
			first = stored
		}
	}
	must(tx.Exec(`INSERT INTO turns (message, task, chat, ended) VALUES (?, ?, 'main', 1)`, first.ID, task))
	if l.IntN(8) == 0 || extra != "" {
		fact := api.NewFact{Text: l.text(10) + extra, Kind: api.FactKinds[2+l.IntN(4)]}
		if l.IntN(4) == 0 {
			fact.Person = l.vocabulary[1000+l.IntN(300)]
		}
		must(items.Learn(tx, items.Claim{NewFact: fact, Quote: first.Text, Time: l.now, Messages: []int64{first.ID}}))
	}
	if l.IntN(10) == 0 {
		must(items.Add(tx, items.Item{Layer: items.Note, Name: l.now.Format(time.DateOnly), Time: l.now, Text: l.text(35)}, first.ID))
	}
	l.queries = append(l.queries, strings.Join(strings.Fields(first.Text)[:8], " "))
}
