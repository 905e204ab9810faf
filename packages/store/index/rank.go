package index

import (
	"cmp"
	"math"
	"slices"
)

// A Hit is a document that a search found.
type Hit struct {
	Key   int64
	Score float32
	doc   int32
}

// scratch is memory that searches share, so that they make no garbage.
type scratch struct {
	numbers                      []int32
	uses                         []use
	counts, scores, pairs        tally // by document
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
	q := x.parse(text)
	return x.bestByWords(q, n, x.scorer(q))
}

// bestByWords scores only the documents that their bonuses could lift among the best.
func (x *Index) bestByWords(q query, n int, score func(int32) float32) []Hit {
	scores := &x.scratch.scores
	docs := scores.touched
	if sure := best(x, docs, n, func(doc int32) float32 { return scores.sums[doc] }); len(sure) == n {
		floor := float32(math.Inf(1))
		for _, hit := range sure {
			floor = min(floor, score(hit.doc)-q.greatestGain())
		}
		docs = x.scratch.numbers[:0]
		for _, doc := range scores.touched {
			if scores.sums[doc] >= floor {
				docs = append(docs, doc)
			}
		}
		x.scratch.numbers = docs
	}
	return best(x, docs, n, score)
}

func (q *query) greatestGain() float32 {
	return forEpisode + forLength + forDates + forPersonal + forOpening +
		earned(forPeriod, q.period != period{}) + earned(forSpeaker, q.speakers != nil) + earned(forWhen, q.when)
}

// scorer matches q's words, and returns what a document scores for q. The
// documents with a word of q in or near them are in scratch.scores.
func (x *Index) scorer(q query) func(int32) float32 {
	s := &x.scratch
	s.scores.reset(len(x.docs))
	s.pairs.reset(len(x.docs))
	s.episodeScores.reset(len(x.episodes))
	for _, c := range q.concepts {
		x.match(c)
	}
	s.scores.scale()
	s.episodeScores.scale()
	for _, n := range s.pairs.touched {
		s.scores.add(n, forPairs*s.pairs.sums[n]/(s.pairs.sums[n]+saturation))
	}
	day, nearness := int32(math.MinInt32), float32(0)
	mean := x.meanLength()
	return func(n int32) float32 {
		d := &x.docs[n]
		if d.day != day {
			day, nearness = d.day, q.period.nearness(d.day)
		}
		length := float32(d.length)
		return s.scores.sums[n] + forEpisode*s.episodeScores.sums[d.episode] + forPeriod*nearness + forLength*length/(length+mean) + q.bonus(d)
	}
}

func (q *query) bonus(d *doc) float32 {
	return earned(forSpeaker, slices.Contains(q.speakers, d.speaker)) +
		earned(forWhen, q.when && d.traits&dates != 0) +
		earned(forDates, d.traits&dates != 0) +
		earned(forPersonal, d.traits&personal != 0) +
		earned(forAsking, d.traits&endsAsk != 0) +
		earned(forOpening, d.prev == none)
}

func earned(bonus float32, ok bool) float32 {
	if ok {
		return bonus
	}
	return 0
}

func (x *Index) meanLength() float32 { return float32(x.length+1) / float32(len(x.docs)+1) }

// match adds a concept's BM25 to the documents and the episodes.
func (x *Index) match(c concept) {
	s := &x.scratch
	s.counts.reset(len(x.docs))
	s.episodeCounts.reset(len(x.episodes))
	var docs float32
	if c.term != none {
		docs = x.count(c.term, 1, c.beside)
	}
	for _, term := range c.related {
		if term != c.term {
			docs += x.count(term, relatedWord, c.beside)
		}
	}
	weight := c.weight * (anyWord + rarity(docs, len(x.docs)))
	for _, n := range s.counts.touched {
		count := s.counts.sums[n]
		s.scores.add(n, weight*count/(count+saturation))
	}
	weight = c.weight * rarity(float32(len(s.episodeCounts.touched)), len(x.episodes))
	mean := float32(x.length+1) / float32(len(x.episodes)+1)
	for _, n := range s.episodeCounts.touched {
		count := s.episodeCounts.sums[n] / (1 - episodeLengthNorm + episodeLengthNorm*float32(x.episodes[n].length)/mean)
		s.episodeScores.add(n, weight*count/(count+episodeSaturation))
	}
}

func rarity(holders float32, all int) float32 {
	holders = min(holders, float32(all))
	return float32(math.Log1p(float64((float32(all) - holders + .5) / (holders + .5))))
}

// count credits a term to the documents that hold it, and a pair to those where
// it is followed by a word that stands beside it in the query.
func (x *Index) count(term int32, share float32, beside [2]mark) (docs float32) {
	s, mean := &x.scratch, x.meanLength()
	common := x.postings[term].docs > commonDocs
	for n, marks := range x.postings[term].all {
		d := &x.docs[n]
		if d.traits&removed != 0 {
			continue
		}
		count := float32(len(marks))
		docs += share
		s.episodeCounts.add(d.episode, share*count)
		each := share / (1 - lengthNorm + lengthNorm*float32(d.length)/mean)
		if common {
			s.counts.add(n, each*count)
			continue
		}
		asked, paired := read(marks, beside)
		s.counts.add(n, each*(count-asked*(1-inOwnQuestion)))
		x.creditNeighbours(&s.counts, d, each*count)
		if paired {
			s.pairs.add(n, share)
			x.creditNeighbours(&s.pairs, d, share)
		}
	}
	return docs
}

// creditNeighbours gives them a part of what d has: an answer seldom repeats the words of its question.
func (x *Index) creditNeighbours(t *tally, d *doc, count float32) {
	if d.next != none {
		if d.traits&asks != 0 {
			t.add(d.next, count*inAnswer)
		} else {
			t.add(d.next, count*inNext)
		}
		if second := x.docs[d.next].next; second != none {
			t.add(second, count*inSecondNext)
		}
	}
	if d.prev != none {
		t.add(d.prev, count*inPrev)
		if second := x.docs[d.prev].prev; second != none {
			t.add(second, count*inSecondPrev)
		}
	}
}

// best returns the n of docs that score highest; of equals, the later added.
func best(x *Index, docs []int32, n int, score func(int32) float32) []Hit {
	hits := make([]Hit, 0, 2*n+1)
	floor := float32(math.Inf(-1))
	trim := func() {
		slices.SortFunc(hits, bestFirst)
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

func bestFirst(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.doc, a.doc)) }
