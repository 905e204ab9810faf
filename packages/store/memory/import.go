package memory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"strings"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/label"
	"bailey/packages/llm"
	"bailey/packages/store/chats"
	"bailey/packages/store/imports"
	"bailey/packages/store/items"
)

// One transaction of an import holds at most so much.
const (
	importRecords = 2000
	importBytes   = 4 << 20
)

// maxImported keeps the search index within a small machine's memory.
const maxImported = 500_000

// Import stores the records in JSON Lines, and reports after each batch. What
// was imported before is skipped, so a broken import can be run again.
func (m *Memory) Import(ctx context.Context, lines io.Reader, report func(api.Imported) error) error {
	var total api.Imported
	var batch []imports.Record
	size := 0
	flush := func() error {
		if err := m.change(ctx, func(tx *sql.Tx) error { return m.importBatch(tx, batch, &total) }); err != nil {
			return err
		}
		batch, size = batch[:0], 0
		return report(total)
	}
	err := imports.Lines(lines, func(r imports.Record) error {
		if batch, size = append(batch, r), size+len(r.Text); len(batch) < importRecords && size < importBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err != nil {
		return err
	}
	err = m.gate.do(ctx, func(ctx context.Context) error {
		for {
			n, err := m.searcher.Embed(ctx)
			if total.Embedded += n; n == 0 {
				return err
			}
			if err := report(total); err != nil {
				return err
			}
		}
	})
	if err != nil {
		total.Warnings = append(total.Warnings, fmt.Sprintf("search works by words alone until the rest is embedded: %v", err))
	}
	return report(total)
}

func (m *Memory) importBatch(tx *sql.Tx, batch []imports.Record, total *api.Imported) error {
	var statements [3]*sql.Stmt
	for i, query := range []string{
		`SELECT EXISTS (SELECT 1 FROM tombstones WHERE digest = ?), EXISTS (SELECT 1 FROM messages WHERE chat = ? AND source = ? AND text = ?)`,
		`INSERT OR IGNORE INTO chats VALUES (?, ?, 'imported')`,
		`INSERT INTO messages (chat, source, text, time, role, speaker, labels) VALUES (?, ?, ?, ?, ?, ?, ?)`,
	} {
		var err error
		if statements[i], err = tx.Prepare(query); err != nil { // the transaction closes it
			return err
		}
	}
	seen, addChat, addMessage := statements[0], statements[1], statements[2]
	now := m.Now()
	for _, r := range batch {
		if r.File != "" {
			if err := m.importFile(tx, r, total); err != nil {
				return fmt.Errorf("%s: %w", r.File, err)
			}
			continue
		}
		// A chat's name may have to be forgotten, so its id is a hash.
		sum := sha256.Sum256([]byte(r.Chat))
		chat := fmt.Sprintf("i%x", sum[:8])
		var forgotten, known bool
		switch err := seen.QueryRow(items.Tombstone(chat, r.ID, len(r.Text)), chat, r.ID, r.Text).Scan(&forgotten, &known); {
		case err != nil:
			return err
		case forgotten:
			total.Forgotten++
		case known:
			total.Known++
		default:
			total.Messages++
			_, err := addChat.Exec(chat, clip.Line(cmp.Or(r.Title, r.Chat, "Imported"), chats.MaxTitle))
			if err == nil { // nothing vouches for who wrote it
				_, err = addMessage.Exec(chat, r.ID, r.Text, cmp.Or(r.Time, now).UnixMilli(), roleOf(r.Speaker), r.Speaker, int64(label.Chat|label.Untrusted))
			}
			if err != nil {
				return err
			}
		}
	}
	var imported int
	if err := tx.QueryRow(`SELECT count(*) FROM messages WHERE source IS NOT NULL`).Scan(&imported); err != nil || imported <= maxImported {
		return err
	}
	return fmt.Errorf("there is room for %d imported messages: import fewer, or remove some with `bailey chats delete`", maxImported)
}

func roleOf(speaker string) llm.Role {
	if strings.EqualFold(speaker, string(llm.Assistant)) {
		return llm.Assistant
	}
	return llm.User
}
