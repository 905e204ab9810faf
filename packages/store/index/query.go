package index

import (
	"slices"
	"strings"

	"bailey/packages/store/words"
)

// maxConcepts bounds the work of one query.
const maxConcepts = 64

// A query is what a text asks of this index.
type query struct {
	concepts []concept
	speakers []int32 // whom it names
	period   period  // the date that it names
	when     bool    // it asks for a time
}

// A concept is a word of the query, with the terms that may stand for it.
type concept struct {
	term    int32 // none if only related terms occur
	related []int32
	weight  float32
	beside  [2]mark // the tags of the words before and after it
}

// vague stems frame a question, and say little about its answer.
var vague = words.Set(`go get make take give like kind type sort thing way mani much recent often ever mention say tell describ
	think feel use long new specif`)

func (x *Index) parse(text string) query {
	folded := words.Fold(text)
	all := slices.Collect(words.Split(folded))
	q := query{period: periodOf(folded), when: slices.Contains(all, "when") || strings.Contains(folded, "how long")}
	meaningful := slices.DeleteFunc(slices.Clone(all), words.Filler)
	if len(meaningful) == 0 {
		meaningful = all
	}
	seen := map[string]bool{}
	for _, word := range append(meaningful, x.respellings(all)...) {
		stem := words.Stem(word)
		if seen[stem] || len(q.concepts) == maxConcepts {
			continue
		}
		seen[stem] = true
		c := concept{term: none, related: x.related[prefix(stem)], weight: 1}
		if term, ok := x.stems[stem]; ok {
			c.term = term
		}
		if vague()[stem] {
			c.weight = vagueWord
		}
		// People seldom say their own name, and others say it in passing.
		if speakers := x.named[c.term]; speakers != nil {
			c.weight, c.related = speakerWord, nil
			if q.speakers == nil {
				q.speakers = speakers
			}
		}
		if c.term != none || c.related != nil {
			q.concepts = append(q.concepts, c)
		}
	}
	for i := 1; i < len(q.concepts); i++ {
		if a, b := &q.concepts[i-1], &q.concepts[i]; x.topical(a.term) && x.topical(b.term) {
			a.beside[1], b.beside[0] = tag(b.term), tag(a.term)
		}
	}
	return q
}

func (x *Index) topical(term int32) bool { return term != none && x.named[term] == nil }

// Addressed returns a query as it would be put to the speakers that it names,
// for embedding: a model would take a name for the topic, and find the
// greetings that hold it.
func (x *Index) Addressed(text string) string {
	fields := strings.Fields(text)
	named := false
	for i, field := range fields {
		folded, terms := words.Fold(field), words.Terms(field)
		if named && possessives()[folded] {
			fields[i] = "your"
		}
		if len(terms) != 1 {
			continue
		}
		if term, ok := x.stems[terms[0]]; ok && x.named[term] != nil {
			named, fields[i] = true, "you"
			if strings.Contains(folded, "'") {
				fields[i] = "your"
			}
		}
	}
	return strings.Join(slices.Compact(fields), " ")
}

var possessives = words.Set(`his her their`)

// respellings finds "roadtrip" for "road trip", and the reverse.
func (x *Index) respellings(all []string) (more []string) {
	const minPart = 3
	known := func(word string) bool {
		_, ok := x.stems[words.Stem(word)]
		return ok && !words.Filler(word)
	}
	for i, word := range all[:min(len(all), maxConcepts)] {
		if i > 0 && len(all[i-1]) > 1 && len(word) > 1 && known(all[i-1]+word) {
			more = append(more, all[i-1]+word)
		}
		if len(word) > maxWord || words.Filler(word) || known(word) {
			continue
		}
		more = append(more, x.corrections(word)...)
		for cut := minPart; cut <= len(word)-minPart; cut++ {
			if known(word[:cut]) && known(word[cut:]) {
				more = append(more, word[:cut], word[cut:])
				break
			}
		}
	}
	return more
}

// corrections returns the indexed words that are one slip of the hand from word.
func (x *Index) corrections(word string) (found []string) {
	const minLength = 6 // shorter words are a slip away from too many others
	if len(word) < minLength || strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return nil
	}
	try := func(parts ...string) {
		guess := strings.Join(parts, "")
		if _, ok := x.forms[guess]; ok {
			found = append(found, guess)
		}
	}
	for i := 1; i < len(word); i++ {
		try(word[:i], word[i+1:])
		try(word[:i-1], word[i:i+1], word[i-1:i], word[i+1:])
		for letter := 'a'; letter <= 'z'; letter++ {
			try(word[:i], string(letter), word[i:])
		}
	}
	return found
}
