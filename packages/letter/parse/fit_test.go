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

var refit = flag.Bool("fit", false, "write packages/codes/weights.txt anew from testdata/tuned.txt")

const weightsFile = "../../codes/weights.txt"

var byTopic = regexp.MustCompile(`-(keep|topic|deal) |is something else|about something else|of the subject`)

// An example is a suspect of a labelled message.
type example struct {
	*codes.Suspect
	message int
	secret  bool
}

func examples(messages []labelled) (out []example) {
	for i, l := range messages {
		m, secrets := read(compose(unmark(l.subject), unmark(l.body)), 0), marked.FindAllStringSubmatch(l.subject+l.body, -1)
		for s := range codes.Suspects(&m.Subject, &m.Text) {
			secret := slices.ContainsFunc(secrets, func(x []string) bool { return strings.Contains(s.Text, x[1]) || strings.Contains(x[1], s.Text) })
			// A code in other digits matches no mark, and must not be taken for harmless.
			if secret || !slices.ContainsFunc(secrets, func(x []string) bool { return strings.ContainsFunc(x[1], func(r rune) bool { return r > '~' }) }) {
				out = append(out, example{s, i, secret})
			}
		}
	}
	return out
}

func sum(weights map[string]float64, e example) (total float64) {
	for _, sign := range e.Signs {
		total += weights[sign]
	}
	return total
}

func leaning(sign string) float64 {
	return float64(strings.Count(sign, " +") - strings.Count(sign, " -"))
}

// fit is logistic regression, in which no sign may count against its leaning.
func fit(examples []example) map[string]float64 {
	const (
		missCost    = 2.5 // of a secret shown, against a harmless token hidden
		unknownCost = 0.3 // of one whose topic is unknown
		prior       = 0.7 // what a sign is worth if the examples say nothing
		shrink      = 0.4 // spreads the points over many signs, so that one unknown word decides little
	)
	// What ordinary mail is about has no end of words, and getting in has few. So each harmless
	// example counts again as if its topic were unknown, and only signs of a secret can hide a token.
	for _, e := range examples {
		if !e.secret {
			examples = append(examples, example{Suspect: &codes.Suspect{Signs: slices.DeleteFunc(slices.Clone(e.Signs), byTopic.MatchString)}, message: -1})
		}
	}
	having, weights, totals := map[string][]int{}, map[string]float64{}, make([]float64, len(examples))
	for i, e := range examples {
		for _, sign := range e.Signs {
			having[sign] = append(having[sign], i)
		}
	}
	for range 150 {
		for _, sign := range slices.Sorted(maps.Keys(having)) {
			slope, curve := shrink*(weights[sign]-prior*leaning(sign)), shrink
			for _, i := range having[sign] {
				p, cost, want := 1/(1+math.Exp(-totals[i])), 1.0, 0.0
				if examples[i].secret {
					cost, want = missCost, 1
				} else if examples[i].message < 0 {
					cost = unknownCost
				}
				slope, curve = slope+cost*(p-want), curve+cost*p*(1-p)
			}
			next := weights[sign] - max(-1, min(1, slope/curve))
			if next*leaning(sign) < 0 {
				next = 0
			}
			for _, i := range having[sign] {
				totals[i] += next - weights[sign]
			}
			weights[sign] = next
		}
	}
	return weights
}

// With -fit, this also reports how weights do on messages that they were not fitted to.
func TestWeightsAreThoseOfTheTunedSet(t *testing.T) {
	messages := labelledSet(t, "tuned")
	all := examples(messages)
	weights := fit(all)
	text := "# The points of each sign, fitted by: go test ./packages/letter/parse -run Weights -fit\n"
	for _, sign := range slices.Sorted(maps.Keys(weights)) {
		if points := int(math.Round(10 * weights[sign])); points != 0 {
			text += fmt.Sprintf("%4d %s\n", points, sign)
		}
	}
	if !*refit {
		if kept, err := os.ReadFile(weightsFile); err != nil || string(kept) != text {
			t.Errorf("the weights are not those of today's words, signs and messages: run this test with -fit (%v)", err)
		}
		return
	}
	if err := os.WriteFile(weightsFile, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	const folds = 10
	for fold := range folds {
		weights := fit(slices.DeleteFunc(slices.Clone(all), func(e example) bool { return e.message%folds == fold }))
		for _, e := range all {
			m, total := messages[e.message], sum(weights, e)
			if wrong := (e.Certain || total > 0) != e.secret; wrong && e.message%folds == fold && (e.secret || !marked.MatchString(m.subject+m.body)) {
				t.Logf("secret=%v %.1f %.20s: %s | %s", e.secret, total, e.Text, m.subject, m.body)
			}
		}
	}
}
