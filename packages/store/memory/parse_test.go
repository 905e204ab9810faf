package memory

import (
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add("```json\n{\"facts\": [{\"text\": \"x\"}]}\n```")
	f.Add("# Memory\n- Likes tea (#3, 2027-01-01, rule)\r\n2. Sings")
	f.Fuzz(func(t *testing.T, text string) {
		if found, err := parseFindings(text); err != nil && (found.Facts != nil || found.Note != "") {
			t.Error("a malformed answer has findings")
		}
		for _, l := range linesOf(text) {
			if !strings.Contains(text, l.text) || strings.Contains(l.text, "\n") {
				t.Errorf("the line %q is not one of the text's", l.text)
			}
		}
	})
}
