package memory

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"bailey/instance"
	"bailey/packages/api"
	"bailey/packages/label"
	"bailey/packages/store/items"
	"bailey/packages/store/secrets"
	"bailey/packages/store/words"
)

const memoryName = "MEMORY.md"

// standingFiles are those that the owner writes. MEMORY.md is a view of the facts.
var standingFiles = []string{"SOUL.md", "IDENTITY.md", "USER.md", "AGENTS.md", "HEARTBEAT.md"}

var errChanged = errors.New("the file has changed since it was read: read it again")

// readStanding returns a standing file, with no ID while it is the default.
func readStanding(tx *sql.Tx, name string) (items.Item, error) {
	if !slices.Contains(standingFiles, name) {
		return items.Item{}, fmt.Errorf("%q is not a standing file: those are %s and %s", name, strings.Join(standingFiles, ", "), memoryName)
	}
	f, err := items.Get(tx, items.Standing, name)
	if err != nil || f.ID != 0 {
		return f, err
	}
	text, err := instance.Files.ReadFile("standing/" + name)
	return items.Item{Text: string(text)}, err
}

// checkStanding refuses a text that the prompt could not hold whole.
func checkStanding(tx *sql.Tx, name, text string) error {
	size := len(text)
	for _, other := range standingFiles {
		f, err := readStanding(tx, other)
		if err != nil {
			return err
		}
		if other != name {
			size += len(f.Text)
		}
	}
	switch {
	case size > MaxStanding:
		return fmt.Errorf("the standing files would have %d bytes together, and may have %d: shorten them, or put long material in a file with `bailey files put`", size, MaxStanding)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return errors.New("that is not text: save the file as UTF-8")
	case secrets.In(text):
		return errors.New("the text holds a password, a key or a card number: take it out, and keep a key with `bailey secret add`")
	}
	return nil
}

func (m *Memory) writeStanding(tx *sql.Tx, edit api.MemoryEdit, labels label.Set) error {
	old, err := readStanding(tx, edit.Name)
	if err != nil {
		return err
	}
	if edit.Base != nil && *edit.Base != old.Text {
		return errChanged
	}
	if err := checkStanding(tx, edit.Name, edit.Text); err != nil {
		return err
	}
	return items.Put(tx, items.Item{Layer: items.Standing, Name: edit.Name, Time: m.Now(), Labels: labels, Text: edit.Text})
}

// Write stores the owner's edit, and returns the file as it now is.
func (m *Memory) Write(ctx context.Context, edit api.MemoryEdit) (api.MemoryFile, error) {
	err := m.change(ctx, func(tx *sql.Tx) error {
		if edit.Name == memoryName {
			return m.editFacts(tx, edit)
		}
		return m.writeStanding(tx, edit, items.Plain)
	})
	if err != nil {
		return api.MemoryFile{}, err
	}
	return m.Read(ctx, edit.Name)
}

// NameLine matches the line of IDENTITY.md that names the agent. Its group is the name.
const NameLine = `(?im)^[-* ]*(?:your )?name\W*:[* ]*(.*)\n?`

// SetName names the agent.
func (m *Memory) SetName(ctx context.Context, name string) error {
	if name = words.Line(name); name == "" || len(name) > items.MaxName {
		return fmt.Errorf("give a name of up to %d bytes", items.MaxName)
	}
	return m.change(ctx, func(tx *sql.Tx) error {
		f, err := readStanding(tx, "IDENTITY.md")
		if err != nil {
			return err
		}
		text := "Your name: " + name + "\n" + regexp.MustCompile(NameLine).ReplaceAllString(f.Text, "")
		return m.writeStanding(tx, api.MemoryEdit{MemoryFile: api.MemoryFile{Name: "IDENTITY.md", Text: text}}, f.Labels)
	})
}
