package skills

import (
	"fmt"
	"strings"
	"testing"
)

const sample = "---\nname: tidy-up\ndescription: >\n  Tidy\n  up.\nlicense: MIT\nmetadata:\n  author: me\n---\nDo it.\n\n---\n"

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		sample: "tidy-up|Tidy up.|<nil>",
		"\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"): "tidy-up|Tidy up.|<nil>",
		"Do it.": "a skill is a line ---",
		strings.Replace(sample, "tidy-up", "../Up", 1):      "lower-case letters",
		"---\nname: a\n---\nDo it.":                         "needs a description",
		"---\nname: a\ndescription: b: c\n---\nDo it.":      "needs quotes",
		sample + "\U000e0053\U000e0065\U000e006e\U000e0064": "cannot be seen",
		sample + strings.Repeat("a", 40<<10):                "may have 30 KiB",
	} {
		s, err := parse(text, "owner")
		if got := fmt.Sprintf("%s|%s|%v", s.Name, s.Description, err); !strings.Contains(got, want) {
			t.Errorf("%.60q: got %s, want %s", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parse(text, "owner")
		if err == nil && strings.ContainsAny(s.Name+s.Description, "\n\r") {
			t.Errorf("%+v would take two lines of the index", s)
		}
	})
}
