package parse

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bailey/packages/codes"
)

var refit = flag.Bool("fit", false, "write weights.txt and stems.txt in packages/codes anew from testdata/tuned.txt")

var byTopic = regexp.MustCompile(`-(keep|topic|deal) |is something else|about something else|of the subject`)

// An example is a suspect of a labelled message.
type example struct {
	*codes.Suspect
	message int
	secret  bool
}

func examples(messages []labelled) (out []example) {
	for i, l := range messages {
		m, secrets := read(compose(unmark(l.subject), unmark(l.body)), 0), secretsOf(l.subject, l.body)
		for s := range codes.Suspects(&m.Subject, &m.Text) {
			out = append(out, example{s, i, slices.ContainsFunc(secrets, s.Is)})
		}
	}
	return out
}

// A row is one case for a regression.
type row struct {
	features    []string
	share, cost float64 // what each feature counts for; what a mistake does
	secret      bool
}

func (r row) total(weights map[string]float64) (total float64) {
	for _, feature := range r.features {
		total += weights[feature] * r.share
	}
	return total
}

// leaning is 1 for a sign that can only speak for a secret, and -1 for one that can only speak against.
func leaning(sign string) float64 {
	return float64(strings.Count(sign, " +") - strings.Count(sign, " -"))
}

// regress is logistic regression, in which no sign may count against its leaning.
// Shrinking spreads the points over many features, so that one unknown word decides little.
func regress(rows []row, shrink float64, rounds, rarest int) map[string]float64 {
	const prior = 0.7 // what a sign is worth if the examples say nothing
	having, weights, totals := map[string][]int{}, map[string]float64{}, make([]float64, len(rows))
	for i, r := range rows {
		for _, feature := range r.features {
			having[feature] = append(having[feature], i)
		}
	}
	maps.DeleteFunc(having, func(_ string, rows []int) bool { return len(rows) < rarest })
	features := slices.Sorted(maps.Keys(having))
	for range rounds {
		for _, feature := range features {
			weight := weights[feature]
			slope, curve := shrink*(weight-prior*leaning(feature)), shrink
			for _, i := range having[feature] {
				r, p := rows[i], 1/(1+math.Exp(-totals[i]))
				curve += r.cost * p * (1 - p) * r.share * r.share
				if r.secret {
					p--
				}
				slope += r.cost * p * r.share
			}
			next := weight - max(-1, min(1, slope/curve))
			if next*leaning(feature) < 0 {
				next = 0
			}
			for _, i := range having[feature] {
				totals[i] += (next - weight) * rows[i].share
			}
			weights[feature] = next
		}
	}
	return weights
}

func fitSigns(examples []example) map[string]float64 {
	const (
		missCost    = 2.5 // of a secret shown, against a harmless token hidden
		unknownCost = 0.3 // of one whose topic is unknown
	)
	var rows []row
	for _, e := range examples {
		if e.secret {
			rows = append(rows, row{e.Signs, 1, missCost, true})
			continue
		}
		// What ordinary mail is about has no end of words, and getting in has few. So each harmless
		// example counts again as if its topic were unknown, and only signs of a secret can hide a token.
		rows = append(rows, row{e.Signs, 1, 1, false}, row{slices.DeleteFunc(slices.Clone(e.Signs), byTopic.MatchString), 1, unknownCost, false})
	}
	return regress(rows, 0.4, 50, 1)
}

// fitStems is fitted apart from the signs, so that each makes mistakes of its own.
func fitStems(messages []labelled) map[string]float64 {
	const missCost = 3
	var rows []row
	for _, l := range messages {
		m, secret := read(compose(unmark(l.subject), unmark(l.body)), 0), marked.MatchString(l.subject+l.body)
		gist := codes.GistOf(m.Subject, m.Text)
		rows = append(rows, row{gist, gist.Share(), map[bool]float64{true: missCost, false: 1}[secret], secret})
	}
	return regress(rows, 0.05, 15, 2)
}

func points(weight float64) int { return int(math.Round(10 * weight)) }

const fitted = "fitted by: go test ./packages/letter/parse -run Weights -fit\n"

func listSigns(weights map[string]float64) string {
	text := "# The points of each sign, " + fitted
	for _, sign := range slices.Sorted(maps.Keys(weights)) {
		if n := points(weights[sign]); n != 0 {
			text += fmt.Sprintf("%4d %s\n", n, sign)
		}
	}
	return text
}

func listStems(weights map[string]float64) string {
	byPoints := map[int][]string{}
	for _, stem := range slices.Sorted(maps.Keys(weights)) {
		if n := points(weights[stem]/3) * 3; n != 0 {
			byPoints[n] = append(byPoints[n], stem)
		}
	}
	text := "# Points, and the stems that have them, " + fitted
	for _, n := range slices.Sorted(maps.Keys(byPoints)) {
		for line := range slices.Chunk(byPoints[n], 25) {
			text += fmt.Sprintf("%4d %s\n", n, strings.Join(line, " "))
		}
	}
	return text
}

// With -fit, this also reports how weights do on messages that they were not fitted to.
func TestWeightsAreThoseOfTheTunedSet(t *testing.T) {
	messages := labelledSet(t, "tuned")
	all := examples(messages)
	for name, text := range map[string]string{"weights.txt": listSigns(fitSigns(all)), "stems.txt": listStems(fitStems(messages))} {
		if *refit {
			if err := os.WriteFile("../../codes/"+name, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		} else if kept, err := os.ReadFile("../../codes/" + name); err != nil || string(kept) != text {
			t.Errorf("%s is not that of today's words, signs and messages: run this test with -fit (%v)", name, err)
		}
	}
	if *refit {
		crossValidate(t, messages, all)
	}
}

func crossValidate(t *testing.T, messages []labelled, all []example) {
	const folds = 5
	for fold := range folds {
		var others []labelled
		for i, m := range messages {
			if i%folds != fold {
				others = append(others, m)
			}
		}
		signs, stems := fitSigns(examples(others)), fitStems(others)
		for _, e := range all {
			m, bySigns, byStems := messages[e.message], row{features: e.Signs, share: 1}.total(signs), row{features: e.Gist, share: e.Gist.Share()}.total(stems)
			if wrong := (e.Certain || bySigns+byStems > 0) != e.secret; wrong && e.message%folds == fold && (e.secret || !marked.MatchString(m.subject+m.body)) {
				t.Logf("%d secret=%v %.1f%+.1f %.20s: %s | %s", e.message, e.secret, bySigns, byStems, e.Text, m.subject, m.body)
			}
		}
	}
}
