package egress

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestAPackedGitFetchIsCheckedToItsEndInFlatMemory(t *testing.T) {
	line := "1000want " + strings.Repeat("a", 0x1000-9)
	for text, want := range map[string]bool{
		strings.Repeat(line, 1000) + "0000":                         true,
		strings.Repeat(line, 1000) + "more":                         false,
		strings.Repeat(line, 4*maxParsed/len(line)) + "not checked": false,
	} {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		fmt.Fprint(w, text)
		w.Close()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := holdsGitFetch(packed.Bytes(), "gzip")
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; got != want || used > maxParsed {
			t.Errorf("%q at the end: %t, with %d bytes of memory", text[len(text)-4:], got, used)
		}
	}
}
