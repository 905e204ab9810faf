package imports

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"bailey/packages/clip"
)

// A conversation is an element of ChatGPT's or Claude's conversations.json.
type conversation struct {
	// ChatGPT
	ID             name
	ConversationID name `json:"conversation_id"`
	Title          name
	CreateTime     moment `json:"create_time"`
	Mapping        map[string]node

	// Claude
	UUID, Name   name
	ChatMessages []claudeMessage `json:"chat_messages"`
}

// A node is a place in ChatGPT's tree of messages: an edit starts a branch.
type node struct {
	Parent   string
	Children []string
	Message  *struct {
		Author     struct{ Role string }
		CreateTime json.RawMessage `json:"create_time"`
		Recipient  string
		Content    struct{ Parts []json.RawMessage }
		Metadata   struct {
			Hidden bool `json:"is_visually_hidden_from_conversation"`
		}
	}
}

type claudeMessage struct {
	UUID         name
	Sender, Text string
	CreatedAt    moment `json:"created_at"`
	Content      []struct{ Type, Text string }
	Attachments  []struct {
		ExtractedContent string `json:"extracted_content"`
	}
}

// readArray reads a JSON array of conversations or of records, one at a time.
func readArray(r io.Reader, each func(Record) error) error {
	elements := json.NewDecoder(r)
	if _, err := elements.Token(); err != nil {
		return err
	}
	for n := 1; elements.More(); n++ {
		var element json.RawMessage
		if err := elements.Decode(&element); err != nil {
			return fmt.Errorf("entry %d, after byte %d: %w: the file is damaged or incomplete, so export it again", n, elements.InputOffset(), err)
		}
		records, err := parseElement(element, n)
		for _, record := range records {
			if err == nil {
				err = emit(record, each)
			}
		}
		if err != nil {
			return fmt.Errorf("entry %d: %w", n, err)
		}
	}
	_, unclosed := elements.Token()
	if _, err := elements.Token(); unclosed != nil || !errors.Is(err, io.EOF) {
		return fmt.Errorf("the list does not end where the file does, at byte %d: the file is damaged or incomplete, so export it again", elements.InputOffset())
	}
	return nil
}

func parseElement(element json.RawMessage, n int) ([]Record, error) {
	var c conversation
	switch err := json.Unmarshal(element, &c); {
	case err != nil:
		return nil, err
	case c.Mapping != nil:
		return c.chatGPT(), nil
	case c.ChatMessages != nil:
		return c.claude(), nil
	}
	record, err := parseRecord(element, n)
	return []Record{record}, err
}

// chatGPT returns what the owner and the assistant said to each other, on every branch.
func (c conversation) chatGPT() (records []Record) {
	var pending []string // a stack, since a long chat is a deep tree
	for _, id := range slices.Sorted(maps.Keys(c.Mapping)) {
		if _, ok := c.Mapping[c.Mapping[id].Parent]; !ok {
			pending = append(pending, id)
		}
	}
	children := c.children()
	for at := c.CreateTime; len(pending) > 0; {
		id := pending[len(pending)-1]
		pending = append(pending[:len(pending)-1], children[id]...)
		m := c.Mapping[id].Message
		if m == nil || m.Metadata.Hidden || cmp.Or(m.Recipient, "all") != "all" || m.Author.Role != "user" && m.Author.Role != "assistant" {
			continue
		}
		_ = json.Unmarshal(m.CreateTime, &at) // a message with no time of its own has that of the one before
		records = append(records, Record{ID: id, Chat: string(cmp.Or(c.ConversationID, c.ID, c.Title)), Title: string(c.Title),
			Time: time.Time(at), Speaker: m.Author.Role, Text: textOf(m.Content.Parts)})
	}
	return records
}

// children goes by each node's parent, so that no node is reached twice. The
// first child comes last.
func (c conversation) children() map[string][]string {
	children := map[string][]string{}
	for _, id := range slices.Sorted(maps.Keys(c.Mapping)) {
		children[c.Mapping[id].Parent] = append(children[c.Mapping[id].Parent], id)
	}
	for parent, ids := range children {
		order := c.Mapping[parent].Children
		slices.SortStableFunc(ids, func(a, b string) int { return slices.Index(order, b) - slices.Index(order, a) })
	}
	return children
}

// textOf keeps the words and the transcripts of speech, and leaves out pictures.
func textOf(parts []json.RawMessage) string {
	var texts []string
	for _, part := range parts {
		var spoken struct{ Text string }
		if json.Unmarshal(part, &spoken.Text) == nil || json.Unmarshal(part, &spoken) == nil {
			texts = append(texts, spoken.Text)
		}
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

func (c conversation) claude() (records []Record) {
	for i, m := range c.ChatMessages {
		var texts []string
		for _, block := range m.Content {
			if block.Type == "text" {
				texts = append(texts, block.Text)
			}
		}
		if texts == nil {
			texts = []string{m.Text}
		}
		for _, a := range m.Attachments {
			texts = append(texts, clip.Middle(a.ExtractedContent, MaxText/2/len(m.Attachments)))
		}
		records = append(records, Record{ID: cmp.Or(string(m.UUID), fmt.Sprint(i+1)), Chat: string(cmp.Or(c.UUID, c.Name)), Title: string(c.Name),
			Time: time.Time(m.CreatedAt), Speaker: strings.Replace(m.Sender, "human", "user", 1), Text: strings.TrimSpace(strings.Join(texts, "\n\n"))})
	}
	return records
}
