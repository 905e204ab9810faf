package inert

import (
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

func rewrite(t *testing.T, page string) string {
	var out strings.Builder
	if err := Copy(&out, strings.NewReader(page)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAReportKeepsItsLook(t *testing.T) {
	const report = `<style>td > b { font: 1em "A & B" }</style><table class="t"><tr><td style="color:red">1 &lt; 2</td></tr></table>` +
		`<img src="data:image/png;base64,AAAA" alt="chart"><svg viewbox="0 0 1 1"><path d="M0 0"/></svg>`
	if got := rewrite(t, report); got != "<!doctype html>"+report {
		t.Error(got)
	}
}

func TestATagOfEndlessAttributesIsRefused(t *testing.T) {
	if err := Copy(io.Discard, strings.NewReader("<p"+strings.Repeat(" a", 2*maxGaps)+">")); err == nil {
		t.Error("it was read whole")
	}
	rewrite(t, strings.Repeat("<p>"+strings.Repeat(" ", 1<<10), 2*maxGaps>>10))
}

// FuzzCopy reads the result as a browser does, and looks for anything that could load or lead elsewhere.
func FuzzCopy(f *testing.F) {
	for _, page := range []string{
		`<link rel=preconnect href=//out.test><meta http-equiv=refresh content="0;//out.test"><base href=//out.test>`,
		`<a href=//out.test ping=//out.test>x</a><img src=//out.test srcset=//out.test onerror=run()><iframe srcdoc="<a href=x>"></iframe>`,
		`<svg><style><a href=//out.test>x</a></style><a xlink:href=//out.test /><set attributeName=href to=//out.test /></svg>`,
		`<svg><title><a href=//out.test></title><style/><img src=//out.test>`,
		`<noscript><p title="</noscript><img src=//out.test>"><table background=//out.test><form action=//out.test><button>`,
		`<title><p title="</title><a href=//out.test>"><style><</style>a href=//out.test>`,
	} {
		f.Add(page)
	}
	f.Fuzz(func(t *testing.T, page string) {
		out := rewrite(t, page)
		root, err := html.Parse(strings.NewReader(out))
		if err != nil {
			return // nested too deeply for this parser
		}
		for n := range root.Descendants() {
			leads := slices.ContainsFunc(n.Attr, func(a html.Attribute) bool {
				return !slices.Contains(attributes, strings.ToLower(a.Key)) && (a.Key != "src" || !strings.HasPrefix(a.Val, "data:"))
			})
			if n.Type == html.ElementNode && (leads || !slices.Contains(elements, strings.ToLower(n.Data))) {
				t.Fatalf("<%s %v> in %s", n.Data, n.Attr, out)
			}
		}
	})
}
