package index

import (
	"cmp"
	"math"
	"slices"
)

type weights struct {
	k1, b, answer, before, after, before2, after2, related, name float32
	episodeK1, episodeB, episode                                 float32
	speaker, period, year, month, daysBefore, daysAfter          float32
	when, personal, endsAsk, length, opener, dates               float32
	vague, cover                                                 float32
	meaning, meaningAnswer, meaningAround, meaningEpisode        float32
}

var w = weights{
	k1: .7, b: .45, answer: .8, before: .3, after: .35, before2: .25, after2: .2, related: .3, name: .3,
	episodeK1: .8, episodeB: .5, episode: .2,
	speaker: .4, period: 1.4, year: .2, month: .7, daysBefore: 1, daysAfter: 5,
	when: .25, personal: .04, endsAsk: -.04, length: .05, opener: .05, dates: .03,
	vague: .35, cover: .1,
	meaning: .5, meaningAnswer: .2, meaningAround: .1, meaningEpisode: .2,
}

// A Hit is a document that a search found.
type Hit struct {
	Key   int64
	Score float32
	doc   int32
}

// scratch is memory that searches share, so that they make no garbage.
type scratch struct {
	terms                        []int32
	counts, scores               tally // by document
	episodeCounts, episodeScores tally
}

// A tally adds up positive numbers for a few of many places.
type tally struct {
	sums    []float32
	touched []int32
}

func (t *tally) reset(size int) {
	for _, i := range t.touched {
		t.sums[i] = 0
	}
	t.touched = t.touched[:0]
	t.sums = append(t.sums, make([]float32, size-len(t.sums))...)
}

func (t *tally) add(i int32, amount float32) {
	if t.sums[i] == 0 {
		t.touched = append(t.touched, i)
	}
	t.sums[i] += amount
}

// scale makes the greatest sum 1.
func (t *tally) scale() {
	var most float32
	for _, i := range t.touched {
		most = max(most, t.sums[i])
	}
	for _, i := range t.touched {
		t.sums[i] /= most
	}
}

// Search returns the best n documents for text, best first.
func (x *Index) Search(text string, n int) []Hit {
	score := x.scorer(x.parse(text))
	return best(x, x.scratch.scores.touched, n, score)
}

// scorer matches q's words, and returns what a document scores for q. The
// documents with a word of q in or near them are in scratch.scores.
func (x *Index) scorer(q query) func(int32) float32 {
	s := &x.scratch
	s.scores.reset(len(x.docs))
	s.episodeScores.reset(len(x.episodes))
	for _, c := range q.concepts {
		x.match(c)
	}
	s.scores.scale()
	s.episodeScores.scale()
	day, nearness := int32(math.MinInt32), float32(0)
	mean := x.meanLength()
	return func(n int32) float32 {
		d := &x.docs[n]
		if d.day != day {
			day, nearness = d.day, q.period.nearness(d.day)
		}
		own := s.scores.sums[n]
		length := float32(d.length)
		prior := w.length * length / (length + mean)
		for _, bonus := range [...]struct {
			earned bool
			weight float32
		}{
			{slices.Contains(q.speakers, d.speaker), w.speaker},
			{q.when && d.traits&dates != 0, w.when},
			{d.traits&dates != 0, w.dates},
			{d.traits&personal != 0, w.personal},
			{d.traits&endsAsk != 0, w.endsAsk},
			{d.prev == none, w.opener},
		} {
			if bonus.earned {
				prior += bonus.weight
			}
		}
		return own + w.episode*s.episodeScores.sums[d.episode] + w.period*nearness + prior
	}
}

func (x *Index) meanLength() float32 { return float32(x.length+1) / float32(len(x.docs)+1) }

// match adds a concept's BM25 to the documents and the episodes.
func (x *Index) match(c concept) {
	s := &x.scratch
	s.counts.reset(len(x.docs))
	s.episodeCounts.reset(len(x.episodes))
	var docs float32
	if c.term != none {
		docs = x.count(c.term, 1)
	}
	for _, term := range c.related {
		if term != c.term {
			docs += x.count(term, w.related)
		}
	}
	weight := c.weight * rarity(docs, len(x.docs))
	for _, n := range s.counts.touched {
		count := s.counts.sums[n]
		s.scores.add(n, (weight+w.cover*10*c.weight)*count/(count+w.k1))
	}
	weight = c.weight * rarity(float32(len(s.episodeCounts.touched)), len(x.episodes))
	mean := float32(x.length+1) / float32(len(x.episodes)+1)
	for _, n := range s.episodeCounts.touched {
		count := s.episodeCounts.sums[n] / (1 - w.episodeB + w.episodeB*float32(x.episodes[n].length)/mean)
		s.episodeScores.add(n, weight*count/(count+w.episodeK1))
	}
}

func rarity(holders float32, all int) float32 {
	holders = min(holders, float32(all))
	return float32(math.Log1p(float64((float32(all) - holders + .5) / (holders + .5))))
}

// count credits a term to the documents that hold it, and in part to their
// neighbours: an answer seldom repeats the words of its question.
func (x *Index) count(term int32, share float32) (docs float32) {
	s, mean := &x.scratch, x.meanLength()
	for n, count := range x.postings[term].all {
		d := &x.docs[n]
		if d.traits&removed != 0 {
			continue
		}
		docs += share
		s.episodeCounts.add(d.episode, share*count)
		count *= share / (1 - w.b + w.b*float32(d.length)/mean)
		s.counts.add(n, count)
		if d.next != none {
			if d.traits&asks != 0 {
				s.counts.add(d.next, count*w.answer)
			} else {
				s.counts.add(d.next, count*w.before)
			}
			if second := x.docs[d.next].next; second != none {
				s.counts.add(second, count*w.before2)
			}
		}
		if d.prev != none {
			s.counts.add(d.prev, count*w.after)
			if second := x.docs[d.prev].prev; second != none {
				s.counts.add(second, count*w.after2)
			}
		}
	}
	return docs
}

// best returns the n of docs that score highest; of equals, the later added.
func best(x *Index, docs []int32, n int, score func(int32) float32) []Hit {
	hits := make([]Hit, 0, 2*n+1)
	floor := float32(math.Inf(-1))
	trim := func() {
		slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.doc, a.doc)) })
		hits = hits[:min(n, len(hits))]
	}
	for _, doc := range docs {
		if s := score(doc); s >= floor && x.docs[doc].traits&removed == 0 {
			if hits = append(hits, Hit{x.docs[doc].key, s, doc}); len(hits) > 2*n {
				trim()
				floor = hits[n-1].Score
			}
		}
	}
	trim()
	return hits
}
