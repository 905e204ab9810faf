package memory

import (
	"cmp"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/label"
	"bailey/packages/store/imports"
	"bailey/packages/store/items"
	"bailey/packages/store/secrets"
	"bailey/packages/store/words"
)

// importFile takes in a Markdown file of another agent's workspace. It leaves
// the hash of the whole file, so that the same one brings back nothing that was forgotten.
func (m *Memory) importFile(tx *sql.Tx, r imports.Record, total *api.Imported) error {
	if fresh, err := firstTime(tx, r); !fresh {
		total.Known++
		return err
	}
	total.Files++
	text, at := secrets.Mask(r.Text), cmp.Or(r.Time, m.Now())
	if day, err := time.ParseInLocation(time.DateOnly, path.Base(r.File)[:min(len(path.Base(r.File)), len(time.DateOnly))], m.Now().Location()); err == nil {
		at = day
	}
	switch {
	case r.File == memoryName:
		return importFacts(tx, text, at)
	case slices.Contains(standingFiles, r.File):
		refusal := m.importStanding(tx, r.File, text)
		if refusal == nil {
			return nil
		}
		total.Warnings = append(total.Warnings, fmt.Sprintf("%s was kept as a note only: %v", r.File, refusal))
	}
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		if err := importNote(tx, paragraph, at); err != nil {
			return err
		}
	}
	return nil
}

func firstTime(tx *sql.Tx, r imports.Record) (bool, error) {
	sum := sha256.Sum256([]byte(r.Text))
	result, err := tx.Exec(`INSERT OR IGNORE INTO tombstones VALUES (?)`, items.Tombstone(r.File, string(sum[:]), len(r.Text)))
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n == 1, err
}

func (m *Memory) importStanding(tx *sql.Tx, name, text string) error {
	old, err := readStanding(tx, name)
	if err == nil && old.ID != 0 {
		err = fmt.Errorf("yours is not the default any more; change it with `bailey memory edit %s`", name)
	}
	if err != nil {
		return err
	}
	return m.writeStanding(tx, api.MemoryEdit{MemoryFile: api.MemoryFile{Name: name, Text: text}}, items.Plain)
}

// importFacts counts another agent's facts as inferred: they have no quotes.
func importFacts(tx *sql.Tx, markdown string, at time.Time) error {
	for _, l := range linesOf(markdown) {
		_, err := items.Learn(tx, items.Claim{NewFact: api.NewFact{Text: l.text}, Time: at})
		if errors.Is(err, items.ErrRefused) {
			err = importNote(tx, l.text, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func importNote(tx *sql.Tx, text string, at time.Time) error {
	text, day := strings.TrimSpace(text), at.Format(time.DateOnly)
	var known bool
	err := tx.QueryRow(`SELECT EXISTS (SELECT 1 FROM items WHERE layer = 'note' AND name = ? AND text = ?)`, day, text).Scan(&known)
	if err == nil && !known && words.Any(text) {
		_, err = items.Add(tx, items.Item{Layer: items.Note, Name: day, Time: at, Labels: items.Plain | label.Untrusted, Text: text})
	}
	return err
}
