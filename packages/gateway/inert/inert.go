// Package inert rewrites a page that nobody trusts so that it can only be looked
// at. A content security policy alone still lets a page link, and lets some
// browsers connect ahead to a host that it names.
package inert

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// maxToken bounds one tag or run of text. A picture inside a page is one.
const maxToken = 16 << 20

// maxGaps bounds the bytes in one token at which an attribute can begin, since the
// tokenizer keeps a hundred bytes and more for each. Such a picture has half as many.
const maxGaps = 1 << 19

type gapCounter struct {
	io.Reader
	gaps int
}

func (c *gapCounter) Read(p []byte) (int, error) {
	if c.gaps > maxGaps {
		return 0, html.ErrBufferExceeded
	}
	n, err := c.Reader.Read(p[:min(len(p), 32<<10)])
	for _, b := range p[:n] {
		if b <= ' ' || b == '/' || b == '"' || b == '\'' {
			c.gaps++
		}
	}
	return n, err
}

// None of these loads, submits or leads anywhere without an attribute that is left out.
var elements = strings.Fields(`html head body title style h1 h2 h3 h4 h5 h6 p div span br hr pre code blockquote q cite abbr time address
	b i u s em strong small sub sup mark del ins kbd ul ol li dl dt dd table caption colgroup col thead tbody tfoot tr th td
	header footer main nav section article aside figure figcaption details summary label meter progress img
	svg g defs desc path rect circle ellipse line polyline polygon text tspan marker clippath lineargradient radialgradient stop`)

// What these can name in url() is the policy's to refuse.
var attributes = strings.Fields(`id class style title lang dir alt width height colspan rowspan span scope align valign border start reversed open
	value min max role aria-label aria-hidden viewbox preserveaspectratio transform d points x y x1 y1 x2 y2 cx cy r rx ry dx dy
	fill fill-opacity fill-rule stroke stroke-width stroke-opacity stroke-dasharray stroke-linecap stroke-linejoin opacity clip-path
	font-family font-size font-weight text-anchor dominant-baseline offset stop-color stop-opacity gradientunits
	marker-start marker-end markerwidth markerheight refx refy orient`)

// Copy writes the HTML or SVG in r as HTML. Every "<" that it writes begins a
// listed tag, so it does not matter where a browser would parse differently.
func Copy(w io.Writer, r io.Reader) error {
	out := bufio.NewWriter(w)
	write := func(text string) { _, _ = out.WriteString(text) } // Flush returns the error
	write("<!doctype html>")
	in := &gapCounter{Reader: r}
	z := html.NewTokenizer(in)
	z.SetMaxBuf(maxToken)
	for inside := ""; z.Next() != html.ErrorToken; in.gaps = 0 {
		switch t := z.Token(); {
		case t.Type == html.TextToken && inside == "style":
			write(strings.ReplaceAll(t.Data, "<", `\3c `))
		case t.Type == html.TextToken && inside != "script":
			write(html.EscapeString(t.Data))
		case t.Type == html.StartTagToken || t.Type == html.EndTagToken || t.Type == html.SelfClosingTagToken:
			if inside = t.Data; t.Type == html.EndTagToken {
				inside = ""
			}
			if slices.Contains(elements, t.Data) {
				t.Attr = slices.DeleteFunc(t.Attr, func(a html.Attribute) bool { return !harmless(t.Data, a) })
				write(t.String())
			}
		}
	}
	if !errors.Is(z.Err(), io.EOF) {
		return z.Err()
	}
	return out.Flush()
}

func harmless(element string, a html.Attribute) bool {
	return slices.Contains(attributes, a.Key) || element == "img" && a.Key == "src" && strings.HasPrefix(a.Val, "data:image/")
}
