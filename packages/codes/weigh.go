package codes

import (
	_ "embed" // the weights
	"strconv"
	"strings"
	"sync"
)

//go:embed weights.txt
var weightList string

var weights = sync.OnceValue(func() map[string]int {
	points := map[string]int{}
	for line := range strings.Lines(weightList) {
		if number, sign, _ := strings.Cut(strings.TrimSpace(line), " "); number != "#" {
			points[sign], _ = strconv.Atoi(number)
		}
	}
	return points
})

// A Suspect is a token or link that could be a secret, with what speaks for and against that.
type Suspect struct {
	Text    string
	Certain bool     // it is a secret whatever else is said
	Signs   []string // as named in weights.txt; the first is "token" or "link"
	Gist    Gist     // of the words around it; nil outside a mail's subject and text

	value string
}

func (s *Suspect) points() (sum int) {
	for _, sign := range s.Signs {
		sum += weights()[sign]
	}
	return sum + s.Gist.points()
}

// Is reports whether the suspect holds a secret, or is a part of it, in any spelling.
func (s *Suspect) Is(secret string) bool {
	t := fold(secret, false)
	value := t.value(span{0, len(t.runes)})
	return strings.Contains(s.value, value) || strings.Contains(value, s.value)
}

func (s *Suspect) secret() bool { return s.Certain || s.points() > 0 }

// Likeliest returns, as it is written, the code with the most points of those that Hide would remove, or "".
func Likeliest(parts ...*string) string {
	best := &Suspect{}
	for s := range Suspects(parts...) {
		if s.Signs[0] == "token" && s.secret() && (best.Text == "" || s.Certain && !best.Certain || s.Certain == best.Certain && s.points() > best.points()) {
			best = s
		}
	}
	return best.Text
}

func (t *text) suspect(s span, sort string) *Suspect {
	return &Suspect{Text: string(t.cased[s.start:s.end]), Signs: []string{sort}, value: t.value(s)}
}

// note adds a sign if it holds. One that can only speak for a secret starts with "+", and one that can only speak against with "-".
func (s *Suspect) note(sign string, holds bool) {
	if holds {
		s.Signs = append(s.Signs, s.Signs[0]+" "+sign)
	}
}

// noteWords adds a sign for each kind of word in a place.
func (s *Suspect) noteWords(place string, k kind) {
	for _, section := range sections {
		if k&section.kind != 0 && section.leaning != "" {
			s.note(section.leaning+section.name+" "+place, true)
		}
	}
}

// overruled drops the topic from words that name a secret: "your passcode for order 4182" is about the passcode.
func (k kind) overruled() kind {
	if k&secret != 0 {
		return k &^ (keep | topic | count | dial)
	}
	return k
}
