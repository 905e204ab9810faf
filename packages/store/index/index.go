// Package index ranks documents for a query. It lives in memory only and is
// rebuilt from the database, so that it leaves nothing on disk to forget.
package index

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"bailey/packages/store/words"
)

// A Doc is a message, a fact or a passage.
type Doc struct {
	Key     int64  // the caller's name for it
	Thread  string // documents of one thread are read in order, and give each other context
	Speaker string
	Time    time.Time
	Text    string
}

// An episode is a stretch of a thread that is scored as a whole: one sitting
// of the chat that never ends.
const (
	episodeGap  = 3 * time.Hour
	episodeDocs = 64
)

const (
	none       = -1
	maxWord    = 64 // bytes; longer ones are encoded data
	prefixSize = 5  // characters; words that share as many are probably related, in any language
	maxRelated = 32
	maxWords   = 1_000_000 // different ones; it bounds memory
)

// An Index is not safe for concurrent use.
type Index struct {
	docs     []doc
	episodes []episode
	length   int // of all documents, in words

	threads  map[string]tail
	speakers map[string]int32
	named    map[int32][]int32 // a term, to the speakers with it in their name

	forms    map[string]int32 // a word as written, to its term
	stems    map[string]int32
	related  map[string][]int32 // a prefix, to the terms that have it
	postings []postings

	vectors vectors
	scratch scratch
}

type doc struct {
	key              int64
	prev, next       int32
	episode, speaker int32
	day              int32
	length           uint16
	traits           traits
}

type episode struct{ docs, length int32 }

type tail struct {
	doc  int32
	time time.Time
}

// New returns an empty index.
func New() *Index {
	return &Index{
		threads: map[string]tail{}, speakers: map[string]int32{}, named: map[int32][]int32{},
		forms: map[string]int32{}, stems: map[string]int32{}, related: map[string][]int32{},
	}
}

// Words returns how many different words the index holds.
func (x *Index) Words() int { return len(x.forms) }

// Add indexes d, and returns its number: 0 for the first, and so on.
func (x *Index) Add(d Doc) int32 {
	n := int32(len(x.docs))
	folded := words.Fold(d.Text)
	entry := doc{key: d.Key, prev: none, next: none, speaker: x.speaker(d.Speaker), day: dayOf(d.Time), traits: traitsOfEnd(folded)}
	uses := x.scratch.uses[:0]
	sentences := []string{folded} // with no question in it, they need not be told apart
	if entry.traits&asks != 0 {
		sentences = slices.Collect(words.Sentences(folded))
	}
	for _, sentence := range sentences {
		asked := strings.Contains(sentence, "?")
		for word := range words.Split(sentence) {
			if term := x.term(word); term != none {
				uses = append(uses, useOf(term, asked))
				entry.traits |= traitsOf(word)
			}
		}
	}
	entry.length = uint16(min(len(uses), math.MaxUint16))
	x.post(n, uses)
	x.scratch.uses = uses
	x.link(n, &entry, d)
	x.docs = append(x.docs, entry)
	x.length += int(entry.length)
	return n
}

// Remove keeps document n out of all results.
func (x *Index) Remove(n int32) { x.docs[n].traits |= removed }

// link puts document n in its thread's current episode, or in a new one.
func (x *Index) link(n int32, entry *doc, d Doc) {
	last, ok := x.threads[d.Thread]
	if ok && d.Time.Sub(last.time).Abs() < episodeGap {
		entry.prev, entry.episode = last.doc, x.docs[last.doc].episode
		x.docs[last.doc].next = n
	}
	if entry.prev == none || x.episodes[entry.episode].docs == episodeDocs {
		entry.episode = int32(len(x.episodes))
		x.episodes = append(x.episodes, episode{})
	}
	x.episodes[entry.episode].docs++
	x.episodes[entry.episode].length += int32(entry.length)
	if d.Thread != "" {
		x.threads[d.Thread] = tail{n, d.Time}
	}
}

// term returns none for a word that the index will not hold.
func (x *Index) term(word string) int32 {
	if term, ok := x.forms[word]; ok {
		return term
	}
	if len(word) > maxWord || len(x.forms) == maxWords {
		return none
	}
	word = strings.Clone(word) // or the map would keep the whole text alive
	stem := words.Stem(word)
	term, ok := x.stems[stem]
	if !ok {
		term = int32(len(x.postings))
		x.stems[stem] = term
		x.postings = append(x.postings, postings{filler: words.Filler(word)})
		if p := prefix(stem); p != "" && len(x.related[p]) < maxRelated {
			x.related[p] = append(x.related[p], term)
		}
	}
	x.forms[word] = term
	return term
}

// prefix returns "" for a short word or a number.
func prefix(stem string) string {
	if utf8.RuneCountInString(stem) < prefixSize || strings.ContainsAny(stem, "0123456789") {
		return ""
	}
	return string([]rune(stem)[:prefixSize])
}

func (x *Index) speaker(name string) int32 {
	if name == "" {
		return none
	}
	id, ok := x.speakers[name]
	if !ok {
		id = int32(len(x.speakers))
		x.speakers[name] = id
		for word := range words.Split(words.Fold(name)) {
			if term := x.term(word); term != none {
				x.named[term] = append(x.named[term], id)
			}
		}
	}
	return id
}

func dayOf(t time.Time) int32 { return int32(t.Unix() / (24 * 60 * 60)) }
