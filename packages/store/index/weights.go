package index

// A document's score is its BM25, scaled so that the best is 1, plus the terms
// below. packages/bench/memory measures what a change to them does.

// BM25: how soon more of a word stops counting, and how much length counts against a text.
const (
	saturation        = .7
	lengthNorm        = .45
	episodeSaturation = .8
	episodeLengthNorm = .5
	anyWord           = 1 // added to each word's rarity, so that two common words can beat one rare one
)

// What a word of the query counts for, next to 1.
const (
	relatedWord = .3
	vagueWord   = .35
	speakerWord = .3
)

// What a document's word counts for in it and in its neighbours, next to 1.
const (
	inOwnQuestion = .3 // the document itself, if it only asks about it

	inAnswer     = .8 // the next, if the document has a question
	inNext       = .3
	inSecondNext = .25
	inPrev       = .35
	inSecondPrev = .2

	commonDocs = 4000 // a word in more documents says little and costs the most: it is only counted
)

// What a document gains besides.
const (
	forEpisode  = .2  // times the BM25 of its episode
	forPairs    = .15 // at most, for words that stand together as in the query
	forPeriod   = 1.4 // times its nearness to the date in the query
	forSpeaker  = .4  // the query names its speaker
	forWhen     = .25 // it gives a time, and the query asks for one
	forDates    = .03
	forPersonal = .04
	forAsking   = -.04
	forOpening  = .05 // news comes first in an episode
	forLength   = .05
)

// Nearness to a date: its greatest value, and after how many days it has halved.
const (
	nearYear   = .2
	nearMonth  = .7
	daysBefore = 1
	daysAfter  = 5
)

// What the likeness of embeddings counts for.
const (
	forMeaning       = .5
	forQuestionsLike = .25 // that of the question before the document
	forEpisodesLike  = .2  // that of the best in its episode

	wordsYield  = .2   // the share of BM25 that makes way for it: both reward the same words
	forCrowding = -.05 // for each better hit of the same episode
)
