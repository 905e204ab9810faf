package errands

import (
	"strings"
	"testing"
)

func TestASitesWordMakesOnlyAPlainName(t *testing.T) {
	for given, want := range map[string]string{
		"../../etc/passwd": "passwd", "..": "file", "": "file", ".profile": "profile", "-rf $(x)\n.pdf": "rf _(x)_.pdf", "請求書.pdf": "請求書.pdf",
		strings.Repeat("a", 300) + ".pdf": strings.Repeat("a", 56) + ".pdf",
	} {
		if got := plainName(given); got != want {
			t.Errorf("%q became %q", given, got)
		}
	}
}
