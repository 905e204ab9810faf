package index

import (
	"iter"
	"maps"
	"math"
	"math/bits"
	"slices"
)

// MaxDimensions is how much of an embedding is kept.
const MaxDimensions = 512

// A Vector is an embedding with a signed byte for each dimension. The index
// keeps only the signs, an eighth of that, and asks for the vectors of the few
// documents that those or the words have picked.
type Vector []byte

// Quantise returns the vector for an embedding.
func Quantise(embedding []float32) Vector {
	embedding = embedding[:min(len(embedding), MaxDimensions)]
	most := math.SmallestNonzeroFloat32
	for _, f := range embedding {
		most = max(most, math.Abs(float64(f)))
	}
	v := make(Vector, len(embedding))
	for i, f := range embedding {
		v[i] = byte(int8(math.Round(float64(f) / most * 127)))
	}
	return v
}

func (v Vector) signs() (s signs) {
	for i, b := range v[:min(len(v), MaxDimensions)] {
		s[i/64] |= uint64(b>>7) << (i % 64)
	}
	return s
}

func (v Vector) cosine(other Vector) float32 {
	if len(v) != len(other) {
		return 0
	}
	var dot, vv, oo int32
	for i := range v {
		a, b := int32(int8(v[i])), int32(int8(other[i]))
		dot, vv, oo = dot+a*b, vv+a*a, oo+b*b
	}
	return float32(float64(dot) / math.Sqrt(max(1, float64(vv)*float64(oo))))
}

type signs [MaxDimensions / 64]uint64

type vectors struct {
	signs []signs
	docs  []int32 // whose they are
}

// Embed gives document n its vector.
func (x *Index) Embed(n int32, v Vector) {
	x.docs[n].traits |= embedded
	x.vectors.signs = append(x.vectors.signs, v.signs())
	x.vectors.docs = append(x.vectors.docs, n)
}

// Unembedded yields the number and key of each document, from a given one on, that has no vector.
func (x *Index) Unembedded(from int32) iter.Seq2[int32, int64] {
	return func(yield func(int32, int64) bool) {
		for n := from; int(n) < len(x.docs); n++ {
			if x.docs[n].traits&(embedded|removed) == 0 && !yield(n, x.docs[n].key) {
				return
			}
		}
	}
}

// candidates is how many documents the words pick, and how many the signs.
const candidates = 60

// SearchWith is Search helped by v, the embedding of text. load returns the
// vectors that were given to Embed, by key.
func (x *Index) SearchWith(text string, v Vector, n int, load func(keys []int64) (map[int64]Vector, error)) ([]Hit, error) {
	q := x.parse(text)
	byWords := x.scorer(q)
	picked := map[int32]bool{}
	for _, hit := range append(x.bestByWords(q, max(n, candidates), byWords), x.nearest(v)...) {
		picked[hit.doc] = true
	}
	docs := slices.Sorted(maps.Keys(picked))
	likeness, err := x.likeness(docs, v, load)
	if err != nil {
		return nil, err
	}
	episodes := map[int32]float32{}
	for doc, like := range likeness {
		episodes[x.docs[doc].episode] = max(episodes[x.docs[doc].episode], like)
	}
	hits := best(x, docs, len(docs), func(doc int32) float32 {
		d := &x.docs[doc]
		own, ok := likeness[doc]
		if !ok {
			own = x.scratch.scores.sums[doc] // a document that has no vector is not the worse for it
		}
		asked := d.prev != none && x.docs[d.prev].traits&asks != 0
		meaning := forMeaning*own + earned(forQuestionsLike, asked)*likeness[d.prev] + forEpisodesLike*episodes[d.episode]
		return byWords(doc) - wordsYield*x.scratch.scores.sums[doc] + meaning
	})
	return x.spread(hits)[:min(n, len(hits))], nil
}

// spread lowers each hit for every better one of its episode, and sorts them
// again. A whole sitting on the topic is like the query, and would crowd out
// the other times that it came up. The first hit stays first, and finds the
// sitting. After it, a message that only asks adds little.
func (x *Index) spread(hits []Hit) []Hit {
	better := map[int32]float32{}
	for i, hit := range hits {
		d := &x.docs[hit.doc]
		if i > 0 {
			hits[i].Score += forCrowding*better[d.episode] + earned(forAsking, d.traits&endsAsk != 0)
		}
		better[d.episode]++
	}
	slices.SortFunc(hits, bestFirst)
	return hits
}

// nearest returns the documents whose signs agree most with those of v.
func (x *Index) nearest(v Vector) []Hit {
	want, next := v.signs(), 0
	return best(x, x.vectors.docs, candidates, func(int32) float32 {
		differ := 0
		for i, word := range &x.vectors.signs[next] {
			differ += bits.OnesCount64(word ^ want[i])
		}
		next++
		return -float32(differ)
	})
}

// likeness compares docs and their neighbours with v. Models differ in the
// range of their cosines, so it scales them: the mean is 0, the best is 1.
func (x *Index) likeness(docs []int32, v Vector, load func([]int64) (map[int64]Vector, error)) (map[int32]float32, error) {
	wanted := map[int64]int32{}
	for _, doc := range docs {
		for _, n := range [...]int32{x.docs[doc].prev, doc, x.docs[doc].next} {
			if n != none && x.docs[n].traits&embedded != 0 {
				wanted[x.docs[n].key] = n
			}
		}
	}
	keys := slices.Sorted(maps.Keys(wanted))
	loaded, err := load(keys)
	likeness := make(map[int32]float32, len(keys))
	var mean, most float32
	for _, key := range keys {
		cosine := v.cosine(loaded[key])
		likeness[wanted[key]] = cosine
		mean, most = mean+cosine/float32(len(keys)), max(most, cosine)
	}
	for doc, cosine := range likeness {
		likeness[doc] = (cosine - mean) / max(most-mean, 1e-3)
	}
	return likeness, err
}
