// Package imports reads what other programs have kept: JSON Lines, the exports
// of ChatGPT and Claude, and an OpenClaw workspace, each also as a zip archive.
//
// The CLI does the reading and sends the store JSON Lines, so that no archive
// is ever spooled to the appliance's disk, where it could outlive a forgetting.
package imports

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Record is a message, or with File a Markdown file of a workspace.
type Record struct {
	ID      string    `json:"id"`
	Chat    string    `json:"chat"`
	Title   string    `json:"title,omitempty"` // of the chat, if that differs from its name
	Time    time.Time `json:"time,omitzero"`
	Speaker string    `json:"speaker"`
	Text    string    `json:"text"`
	File    string    `json:"file,omitempty"`
}

// Read calls each for the records in a file, a zip archive or a folder.
func Read(name string, each func(Record) error) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return readFolder(os.DirFS(name), each)
	}
	content := bufio.NewReader(f)
	if magic, _ := content.Peek(4); string(magic) == "PK\x03\x04" {
		archive, err := zip.NewReader(f, info.Size())
		if err != nil {
			return fmt.Errorf("%w: download the archive again", err)
		}
		return readFolder(archive, each)
	}
	return readFile(content, info, info.Name(), each)
}

func readFile(r io.Reader, info fs.FileInfo, name string, each func(Record) error) error {
	text := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if path.Ext(name) == ".md" {
		data, err := io.ReadAll(io.LimitReader(text, MaxText+1))
		if err != nil {
			return err
		}
		if !utf8.Valid(data) && len(data) <= MaxText {
			return errors.New("it is not UTF-8: save the file as UTF-8")
		}
		return emit(Record{File: name, Time: info.ModTime().UTC(), Text: strings.ReplaceAll(string(data), "\r\n", "\n")}, each)
	}
	if start, _ := text.Peek(4096); bytes.HasPrefix(bytes.TrimSpace(start), []byte("[")) {
		return readArray(text, each)
	}
	return Lines(text, each)
}

// readFolder reads an export or a workspace, also from inside the one folder
// in which archives tend to wrap it.
func readFolder(folder fs.FS, each func(Record) error) error {
	names := contents(folder)
	entries, err := fs.ReadDir(folder, ".")
	for _, entry := range entries {
		if len(names) == 0 && entry.IsDir() && err == nil {
			var inner fs.FS
			if inner, err = fs.Sub(folder, entry.Name()); err == nil && len(contents(inner)) > 0 {
				return readFolder(inner, each)
			}
		}
	}
	if len(names) == 0 {
		return cmp.Or(err, errors.New("there is nothing to import in it: expected conversations.json from ChatGPT or Claude, JSON Lines, or an OpenClaw workspace with SOUL.md or MEMORY.md"))
	}
	for _, name := range names {
		if err := readFrom(folder, name, each); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// contents lists what an import knows in a folder.
func contents(folder fs.FS) (names []string) {
	for pattern := range strings.FieldsSeq(`SOUL.md IDENTITY.md USER.md AGENTS.md HEARTBEAT.md MEMORY.md TOOLS.md
		memory/[^.]*.md memory/*/[^.]*.md notes/[^.]*.md people/[^.]*.md conversations.json conversations-*.json [^.]*.jsonl`) {
		found, _ := fs.Glob(folder, pattern) // the pattern is sound
		names = append(names, found...)
	}
	return names
}

func readFrom(folder fs.FS, name string, each func(Record) error) error {
	f, err := folder.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return readFile(f, info, name, each)
}
