package page

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func read(t *testing.T, h http.HandlerFunc) (Page, error) {
	site := httptest.NewServer(h)
	defer site.Close()
	p, err := Read(t.Context(), site.Client(), site.URL+"/a/b")
	p.Markdown, p.URL = strings.ReplaceAll(p.Markdown, site.URL, "SITE"), strings.ReplaceAll(p.URL, site.URL, "SITE")
	return p, err
}

func serve(status int, kind, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = []string{kind}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

var prose = "<p>" + strings.Repeat("The tide came in, as it does, and the boats rose with it. ", 12) + "</p>"

func TestRead(t *testing.T) {
	const html = "text/html"
	for name, c := range map[string]struct{ kind, body, has, lacks string }{
		"an article": {html, `<nav><a href=/>Menu</a></nav><article>` + prose + prose + `<p>See <a href="c?d=1">more</a>.</article><footer>Menu</footer>`, "[more](SITE/a/c?d=1)", "Menu"},
		"a table":    {html, `<table><tr><td>Day<td>High<tr><td>Mon<td>7</table>`, "| Mon | 7 |", "<"},
		"a shop with a blurb": {html, `<div class=about>` + prose + prose + `</div><ul>` +
			strings.Repeat(`<li><a href=/p>Blue kettle, two litres</a> <b>€19</b>`, 60) + `</ul>`, "[Blue kettle, two litres](SITE/p) **€19**", "<"},
		"a base":                {html, `<base href="https://other.test/x/"><a href=y>y</a>`, "(https://other.test/x/y)", "SITE"},
		"what is not shown":     {html, `<script>unseen</script><!-- unseen --><p hidden>unseen</p><img src="data:unseen"><a href="javascript:unseen">seen</a>`, "seen", "unseen"},
		"a declared charset":    {"text/html; charset=gb2312", "<p>\xe9\x46", "镕", "\ufffd"},
		"a charset in a meta":   {html, "<meta charset=shift_jis><p>\x94\x4c", "猫", "\ufffd"},
		"undeclared Latin-1":    {"text/plain", "caf\xe9", "café", "\ufffd"},
		"UTF-8 that comes late": {html, "<p>" + strings.Repeat("a ", 1000) + "café", "café", "Ã"},
		"JSON":                  {"application/ld+json", `{"a": "<b>*é*</b>"}`, `{"a": "<b>*é*</b>"}`, `\`},
		"no type":               {"", "<html><h1>Hi", "# Hi", "<"},
		"deep nesting":          {html, strings.Repeat("<blockquote>", 400) + "bottom", "bottom", strings.Repeat("> ", maxDepth)},
		"a huge span":           {html, `<table><tr><td colspan=99999999 rowspan=99999999>a<tr><td>b</table>`, "a", strings.Repeat("|  ", 3*maxSpan)},
	} {
		p, err := read(t, serve(http.StatusOK, c.kind, c.body))
		if err != nil || !strings.Contains(p.Markdown, c.has) || strings.Contains(p.Markdown, c.lacks) {
			t.Errorf("%s: got %.400q, %v; want %q and not %.40q", name, p.Markdown, err, c.has, c.lacks)
		}
	}
}

func TestTitleAndLinksFollowARedirect(t *testing.T) {
	p, err := read(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/new/page" {
			http.Redirect(w, r, "/new/page", http.StatusFound)
			return
		}
		fmt.Fprint(w, "<html><title>Tides\n &amp; boats</title><a href=next>next</a>")
	})
	if want := (Page{URL: "SITE/new/page", Title: "Tides & boats", Markdown: "[next](SITE/new/next)"}); err != nil || p != want {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestRefusals(t *testing.T) {
	for want, h := range map[string]http.HandlerFunc{
		"403 Forbidden: The owner said no.": serve(http.StatusForbidden, "text/plain", "The owner said no.\n"),
		"404 Not Found: # Gone":             serve(http.StatusNotFound, "text/html", "<h1>Gone"),
		"holds application/pdf":             serve(http.StatusOK, "application/octet-stream", "%PDF-1.7"),
		"too many elements":                 serve(http.StatusOK, "text/html", strings.Repeat("<br>", maxTags+1)),
		"cannot be read":                    serve(http.StatusOK, "text/html", strings.Repeat("<div>", 10_000)),
		"cut short": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "9000")
			fmt.Fprint(w, prose)
		},
	} {
		if _, err := read(t, h); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Read(t.Context(), nil, "file:///files/x"); err == nil {
		t.Error("a file was read")
	}
}

func TestAnEndlessPageIsCut(t *testing.T) {
	p, err := read(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		w.Header().Set("Content-Encoding", "gzip")
		var err error
		for z := gzip.NewWriter(w); err == nil; {
			_, err = fmt.Fprint(z, strings.Repeat("猫", 1<<16))
		}
	})
	if err != nil || !p.Cut || p.Markdown != strings.Repeat("猫", MaxBytes/3) {
		t.Errorf("got %d bytes, cut %v, %v", len(p.Markdown), p.Cut, err)
	}
}
