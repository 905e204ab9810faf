package items

import (
	"slices"
	"strings"

	"bailey/packages/api"
	"bailey/packages/store/words"
)

// vital marks facts that can cost a life, whatever kind a model gave them.
var vital = strings.Fields(`allerg alerg аллерг 过敏 過敏 アレルギ 알레르기 anaphyla anafila epipen insulin diabet epilep coeliac celiac pacemaker`)

// rank orders the facts for MEMORY.md by their kind. What another
// writer calls a rule comes after the owner's own rules and matters of health.
func rank(f api.Fact) int {
	text, ok := Vouched(f)
	if !ok {
		return 0
	}
	of := func(kind string) int { return 2 * (len(api.FactKinds) - slices.Index(api.FactKinds, kind)) }
	rank := of(f.Kind)
	switch folded := words.Fold(text); {
	case slices.ContainsFunc(vital, func(stem string) bool { return strings.Contains(folded, stem) }):
		rank = of("rule") + 2
	case f.Quote == "":
		rank = min(rank, of("plan"))
	case f.Origin != api.FromOwner:
		rank = min(rank, of("health"))
	}
	if f.Origin == api.FromOwner {
		rank++
	}
	return rank
}

// Vouched returns as much of f as has Plain labels: its text, or else the
// owner's sentences alone. It reports false if there is nothing.
func Vouched(f api.Fact) (string, bool) {
	switch {
	case !IsPlain(f.Labels):
		return `The owner said: "` + f.Quote + `"`, f.Quote != ""
	case f.Person != "" && !strings.Contains(words.Fold(f.Text), words.Fold(f.Person)):
		return f.Person + ": " + f.Text, true
	}
	return f.Text, true
}
