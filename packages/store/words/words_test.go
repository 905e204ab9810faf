package words_test

import (
	"slices"
	"strings"
	"testing"

	"bailey/packages/store/words"
)

func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"The children went hiking": "child go hike",
		"去vet打疫苗":                  "去 vet 打 疫 打疫 苗 疫苗",
		"Ｃafé STRAßE zero\u200bth": "cafe strass zeroth",
		"?! …":                     "",
	} {
		if got := words.Terms(text); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestPhrase(t *testing.T) {
	for _, c := range []struct {
		phrase, text string
		in           bool
	}{
		{"cat", "Two cats.", true},
		{"cat", "Education", false},
		{"buy a house", "We bought the house", true},
		{"buy a house", "We buy bread. The house is old.", false},
		{"Quuxville", "see/xquuxville2.html", true},
		{"the who", "I saw The\n Who", true},
		{"vet", "带猫去vet打疫苗", true},
		{"dying", "it died", true},
		{"", "anything", false},
		{"!?", "what!?", false},
	} {
		if got := words.NewPhrase(c.phrase).In(words.Fold(c.text)); got != c.in {
			t.Errorf("%q in %q: got %v", c.phrase, c.text, got)
		}
	}
}

func TestAQuoteGrowsToWholeSentences(t *testing.T) {
	const text = "Hi.  Never pay 3.50 to Bo! It is\ntoo much. 我不吃肉。我喝茶。"
	for quote, want := range map[string]string{
		"50 to bo": "Never pay 3.50 to Bo!", "Bo! It": "Never pay 3.50 to Bo! It is", "吃肉": "我不吃肉。", "肉。我": "我不吃肉。我喝茶。", "pay Bo": "",
	} {
		if got, _ := words.NewPhrase(quote).Quoted(text); got != want {
			t.Errorf("%q: got %q", quote, got)
		}
	}
}

func FuzzPhrase(f *testing.F) {
	f.Add("Hi. 周五带猫去vet！ Ünï\n\ncode", "带猫")
	f.Fuzz(func(t *testing.T, text, quote string) {
		if got := strings.Join(slices.Collect(words.Sentences(text)), ""); got != text {
			t.Errorf("the sentences make %q", got)
		}
		if words.Any(text) && !words.NewPhrase(text).In(words.Fold(text)) {
			t.Error("a text is not in itself")
		}
		if _, ok := words.NewPhrase(quote).Quoted(text); ok && !words.Any(quote) {
			t.Error("a quote with no words passed")
		}
	})
}
