package index

import (
	"encoding/binary"
	"slices"
)

// A mark describes one use of a term: in its low bits, the tag of the next
// word that is no filler.
type mark = byte

const inQuestion mark = 1 << 7 // its sentence is one

// tag stands for a term in a mark. Many terms share one, and none has 0.
func tag(term int32) mark { return mark(1 + term%127) }

// read returns how many uses are in questions, and whether any is followed by one of two tags.
func read(marks []mark, tags [2]mark) (asked float32, followed bool) {
	for _, m := range marks {
		asked += earned(1, m&inQuestion != 0)
		next := m &^ inQuestion
		followed = followed || next != 0 && (next == tags[0] || next == tags[1])
	}
	return asked, followed
}

// A use is a term, and in the low byte its mark.
type use uint32

func useOf(term int32, asked bool) use {
	if asked {
		return use(term)<<8 | use(inQuestion)
	}
	return use(term) << 8
}

func (u use) term() int32 { return int32(u >> 8) }

// postings lists the documents that hold a term. Each is a varint, with its
// distance from the one before and in the low two bits its count up to 4, and
// then as many marks.
type postings struct {
	data       []byte
	last, docs int32
	filler     bool
}

// post takes a document's uses in the order of its text.
func (x *Index) post(doc int32, uses []use) {
	var next mark
	for i, u := range slices.Backward(uses) {
		if uses[i] |= use(next); !x.postings[u.term()].filler {
			next = tag(u.term())
		}
	}
	slices.Sort(uses)
	for start, i := 0, 1; i <= len(uses); i++ {
		if term := uses[start].term(); i == len(uses) || uses[i].term() != term {
			x.postings[term].add(doc, uses[start:min(i, start+4)])
			start = i
		}
	}
}

func (p *postings) add(doc int32, uses []use) {
	p.data = binary.AppendUvarint(p.data, uint64(doc-p.last)<<2|uint64(len(uses)-1))
	for _, u := range uses {
		p.data = append(p.data, mark(u))
	}
	p.last = doc
	p.docs++
}

func (p *postings) all(yield func(doc int32, marks []mark) bool) {
	for data, doc := p.data, int32(0); len(data) > 0; {
		v, n := binary.Uvarint(data)
		end := n + int(v&3) + 1
		doc += int32(v >> 2)
		if !yield(doc, data[n:end]) {
			return
		}
		data = data[end:]
	}
}
