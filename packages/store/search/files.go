package search

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"bailey/packages/api"
	"bailey/packages/label"
	"bailey/packages/store/index"
)

// Limits on what is indexed of the owner's files.
const (
	maxFiles     = 5000
	maxFileBytes = 1 << 20 // the start of a longer file
	maxAllBytes  = 16 << 20
	maxNewWords  = 100_000 // tables of numbers would fill the index
	passageBytes = 1000
)

// files says where each passage is. The text stays in the file.
type files struct {
	known    map[string]file
	passages []passage
	live     int64 // bytes in the index that belong to known files
	dead     int64 // and that belong to files that have changed since
	words    int   // that files have added to the index
	listed   time.Time
	pause    time.Duration // until the next listing
}

type file struct {
	size, indexed int64
	time          time.Time
	docs          []int32
}

type passage struct {
	name       string
	start, end int64
}

func (s *Searcher) updateFiles(ctx context.Context) error {
	if time.Since(s.files.listed) < s.files.pause {
		return nil
	}
	if s.files.dead > maxAllBytes || s.files.dead > maxFileBytes && s.files.words >= maxNewWords {
		s.state = state{index: index.New()}
	}
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	start := time.Now()
	present := list(root)
	s.files.listed, s.files.pause = time.Now(), 0
	if len(present) > 100 { // so that searches spend a small part of their time on listing
		s.files.pause = 50 * time.Since(start)
	}
	for name, f := range s.files.known {
		if now := present[name]; now == nil || now.Size() != f.size || !now.ModTime().Equal(f.time) {
			s.dropFile(name)
		}
	}
	for name, info := range present {
		if _, ok := s.files.known[name]; !ok && ctx.Err() == nil {
			s.addFile(root, name, info)
		}
	}
	return ctx.Err()
}

func list(root *os.Root) map[string]fs.FileInfo {
	present := map[string]fs.FileInfo{}
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error { // what cannot be read is not searched
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				present[name] = info
			}
		}
		if len(present) == maxFiles {
			return fs.SkipAll
		}
		return nil
	})
	return present
}

func (s *Searcher) dropFile(name string) {
	f := s.files.known[name]
	for _, n := range f.docs {
		s.index.Remove(n)
	}
	s.files.live -= f.indexed
	s.files.dead += f.indexed + passageBytes
	delete(s.files.known, name)
}

// addFile indexes a file's name, and its passages if it is text.
func (s *Searcher) addFile(root *os.Root, name string, info fs.FileInfo) {
	data := readPart(root, name, 0, min(maxFileBytes, maxAllBytes-s.files.live))
	if bytes.IndexByte(data, 0) >= 0 || bytes.HasPrefix(data, []byte("%PDF")) {
		data = nil
	}
	f := file{size: info.Size(), indexed: int64(len(data)), time: info.ModTime()}
	for start, title := 0, name+"\n"; start < len(data) && s.files.words < maxNewWords || title != ""; title = "" {
		before := s.index.Words()
		end := start + passageEnd(data[start:])
		key := int64(len(s.files.passages))*keyKinds + passageKey
		s.files.passages = append(s.files.passages, passage{name, int64(start), int64(end)})
		f.docs = append(f.docs, s.index.Add(index.Doc{Key: key, Time: f.time, Text: title + string(data[start:end])}))
		start, s.files.words = end, s.files.words+s.index.Words()-before
	}
	if s.files.known == nil {
		s.files.known = map[string]file{}
	}
	s.files.known[name] = f
	s.files.live += f.indexed
}

// passageEnd prefers the end of a paragraph, then of a line, then of a word.
func passageEnd(data []byte) int {
	if len(data) <= passageBytes {
		return len(data)
	}
	for _, gap := range []string{"\n\n", "\n", "。", " "} {
		if i := bytes.LastIndex(data[:passageBytes], []byte(gap)); i > passageBytes/3 {
			return i + len(gap)
		}
	}
	return passageBytes
}

// readPart returns nothing of a file that is gone, or that a job has swapped for a pipe.
func readPart(root *os.Root, name string, start, length int64) []byte {
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	data, _ := io.ReadAll(io.NewSectionReader(f, start, length))
	return data
}

func (s *Searcher) passage(n int64) []api.MemoryHit {
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	p := s.files.passages[n]
	text := strings.ToValidUTF8(string(readPart(root, p.name, p.start, p.end-p.start)), "")
	return []api.MemoryHit{{Kind: "file", File: path.Join("/files", p.name), Text: strings.TrimSpace(text), Sources: []string{},
		Time: s.files.known[p.name].time.UTC(), Labels: label.Files | label.Untrusted}}
}
