package watch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestScripts(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api":
			fmt.Fprintf(w, `{"price": 79.5, "key": %q}`, r.Header.Get("X-Api-Key"))
		case "/page":
			fmt.Fprint(w, `<html><body><p>Now <b>79</b> euros, was <b>99</b></p></body></html>`)
		default:
			http.Error(w, "gone away", http.StatusNotFound)
		}
	}))
	defer site.Close()
	for script, want := range map[string]string{
		`r = json.decode(fetch("SITE/api", headers={"X-Api-Key": "k"})); print(r["price"] < 80, r["key"])`: "True k\n",
		`print(findall(r"\*\*(\d+)", page("SITE/page")), findall(r"(a)(b)", "ab"), findall("a", "aa"))`:    `["79", "99"] [("a", "b")] ["a", "a"]`,
		"x = 1\nfetch('SITE/old')":                  "line 2: 404 Not Found: gone away",
		`fetch("file:///etc/passwd")`:               "unsupported protocol",
		`fetch("SITE/api", headers={"a": 1})`:       "must be strings",
		"while True: pass":                          "too many steps",
		"for i in range(99): fetch('SITE/api')":     "may read 50 addresses",
		`load("other.star", "x")`:                   "cannot load",
		`print(open("/files/diary.txt").read(100))`: "undefined: open",
	} {
		var out strings.Builder
		if err := Run(t.Context(), strings.NewReader(strings.ReplaceAll(script, "SITE", site.URL)), &out, site.Client()); err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s\ngave %q, want %q", script, &out, want)
		}
	}
}
