package index_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"bailey/packages/store/index"
)

// first returns the text of the best hit among lines of "THREAD DATE SPEAKER TEXT".
func first(t *testing.T, query string, lines ...string) string {
	t.Helper()
	x := index.New()
	var texts []string
	for i, line := range lines {
		f := strings.SplitN(line, " ", 4)
		at, err := time.Parse(time.DateOnly, f[1])
		if err != nil {
			t.Fatal(err)
		}
		x.Add(index.Doc{Key: int64(i), Thread: f[0], Time: at, Speaker: f[2], Text: f[3]})
		texts = append(texts, f[3])
	}
	return texts[x.Search(query, 1)[0].Key]
}

func TestAnAnswerIsFoundByItsQuestion(t *testing.T) {
	got := first(t, "What instrument does Bo play?",
		"a 2026-01-01 Ann Which instrument do you play?", "b 2026-01-01 Bo Another chat.", "a 2026-01-01 Bo The oboe.")
	if got != "The oboe." {
		t.Errorf("got %q", got)
	}
}

func TestTellingRanksAboveAsking(t *testing.T) {
	if got := first(t, "oboe", "a 2026-01-01 Bo Oboe again. Any tea? Fine.", "b 2026-01-01 Bo Tea again. Any oboe? Fine."); got[:4] != "Oboe" {
		t.Errorf("got %q", got)
	}
}

func TestWordsThatStandTogetherRankHigher(t *testing.T) {
	for _, query := range []string{"garden party", "party in the garden"} {
		if got := first(t, query, "a 2026-01-01 Bo Garden party, dull work", "b 2026-01-01 Bo Garden work, dull party"); got != "Garden party, dull work" {
			t.Errorf("%s: got %q", query, got)
		}
	}
}

func TestAQueryIsAddressedToTheSpeakerThatItNames(t *testing.T) {
	x := index.New()
	x.Add(index.Doc{Speaker: "Ann Lee", Text: "Hello, Bo"})
	for query, want := range map[string]string{
		"Where did Ann Lee leave her keys?": "Where did you leave your keys?",
		"What is Ann’s job?":                "What is your job?",
		"Where did Bo leave his keys?":      "Where did Bo leave his keys?",
	} {
		if got := x.Addressed(query); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestADateInTheQueryPicksTheTime(t *testing.T) {
	lines := []string{"a 2025-03-05 Bo Dinner one", "a 2026-03-05 Bo Dinner two", "a 2026-03-20 Bo Dinner three", "a 2026-08-01 Bo Dinner four"}
	for date, want := range map[string]string{
		"in 2025": "one", "March 2025": "one", "on 4 March, 2026": "two", "March 5th 2026": "two", "2026-03-20": "three", "2026年3月20日": "three", "in August": "four",
	} {
		if got := first(t, "dinner "+date, lines...); got != "Dinner "+want {
			t.Errorf("%s: got %q", date, got)
		}
	}
}

func TestCompoundsMatchTheirParts(t *testing.T) {
	lines := []string{"a 2026-01-01 Bo Our roadtrip", "b 2026-01-01 Bo The book club", "c 2026-01-01 Bo Nothing"}
	if got := first(t, "road trip", lines...) + first(t, "bookclub", lines...); got != "Our roadtripThe book club" {
		t.Errorf("got %q", got)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("We met on 3 May 2026? 周五", "who met 2026-13-39")
	f.Fuzz(func(t *testing.T, text, query string) {
		x := index.New()
		x.Add(index.Doc{Thread: "a", Speaker: query, Text: text})
		x.Remove(x.Add(index.Doc{Key: 1, Thread: "a", Text: query}))
		for _, hit := range x.Search(query, 5) {
			if hit.Key != 0 || !(hit.Score > -1) {
				t.Errorf("%+v", hit)
			}
		}
	})
}

func TestOneSittingDoesNotCrowdOutAnother(t *testing.T) {
	x := index.New()
	vectors := map[int64]index.Vector{}
	add := func(thread string, embedding ...float32) int64 {
		key := int64(len(vectors))
		vectors[key] = index.Quantise(embedding)
		x.Embed(x.Add(index.Doc{Key: key, Thread: thread, Text: "Hello"}), vectors[key])
		return key
	}
	for range 20 {
		add("long", 1, 0)
		add("unlike", 0, 1)
	}
	other := add("short", 1, .2)
	hits, err := x.SearchWith("pets", index.Quantise([]float32{1, 0}), 10, func([]int64) (map[int64]index.Vector, error) { return vectors, nil })
	if at := slices.IndexFunc(hits, func(h index.Hit) bool { return h.Key == other }); err != nil || len(hits) != 10 || at < 1 {
		t.Errorf("it is at %d of %v: %v", at, hits, err)
	}
}
