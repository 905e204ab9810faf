package page

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
)

// Limits on the work that a page can cause. The parser refuses more than 512
// open elements by itself.
const (
	maxTags        = 300_000
	maxArticleTags = 40_000 // a larger page is not searched for an article
	maxDepth       = 100    // what lies deeper keeps only its text
	maxSpan        = 50     // of a table's cell
)

func fromHTML(source string, address *url.URL) (title, markdown string, err error) {
	tags := strings.Count(source, "<")
	if tags > maxTags {
		return "", "", errors.New("the page has too many elements to read: save it with `fetch -o FILE URL` and search that")
	}
	doc, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return "", "", fmt.Errorf("the page cannot be read (%w): save it with `fetch -o FILE URL` and search that", err)
	}
	if n := first(doc, "title"); n != nil {
		title = strings.Join(strings.Fields(text(n)), " ")
	}
	if n := first(doc, "base"); n != nil {
		if u, err := address.Parse(attr(n, "href")); err == nil {
			address = u
		}
	}
	tidy(doc, address, 0)
	if tags <= maxArticleTags {
		doc = article(doc, address)
	}
	out, err := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(table.WithHeaderPromotion(true), table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal)),
	)).ConvertNode(doc)
	return title, string(out), err
}

// article returns the page's article, or the whole page if that would lose the
// greater part of its content, as it does on a list, a table or a shop.
func article(doc *html.Node, address *url.URL) *html.Node {
	if !readability.CheckDocument(doc) {
		return doc
	}
	found, err := readability.FromDocument(doc, address)
	if err != nil || found.Node == nil || content(found.Node)*10 < content(doc)*7 {
		return doc
	}
	return found.Node
}

// content counts the bytes of text outside menus and the like.
func content(n *html.Node) (size int) {
	if n.Type == html.TextNode {
		return len(strings.TrimSpace(n.Data))
	}
	if slices.Contains([]string{"head", "nav", "header", "footer", "aside"}, n.Data) {
		return 0
	}
	for child := range n.ChildNodes() {
		size += content(child)
	}
	return size
}

// tidy drops what a reader does not see, makes links absolute, and applies the limits.
func tidy(n *html.Node, address *url.URL, depth int) {
	for _, child := range slices.Collect(n.ChildNodes()) {
		if child.Type == html.CommentNode || child.Type == html.ElementNode && unseen(child) {
			n.RemoveChild(child)
		} else {
			tidy(child, address, depth+1)
		}
	}
	if depth == maxDepth && n.FirstChild != nil {
		flat := &html.Node{Type: html.TextNode, Data: text(n)}
		n.FirstChild, n.LastChild = nil, nil
		n.AppendChild(flat)
	}
	for i, a := range n.Attr {
		switch a.Key {
		case "href", "src":
			n.Attr[i].Val = absolute(address, a.Val)
		case "colspan", "rowspan":
			var span int
			_, _ = fmt.Sscan(a.Val, &span) // what is no number counts as 1
			n.Attr[i].Val = fmt.Sprint(min(max(span, 1), maxSpan))
		}
	}
}

func unseen(n *html.Node) bool {
	return slices.Contains([]string{"script", "style", "template", "svg", "noscript", "iframe"}, n.Data) ||
		slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "hidden" && a.Val != "until-found" })
}

// absolute returns "" for an address that leads to no page or person, such as data: and javascript:.
func absolute(base *url.URL, ref string) string {
	u, err := base.Parse(strings.TrimSpace(ref))
	if err != nil || !slices.Contains([]string{"http", "https", "mailto", "tel"}, u.Scheme) {
		return ""
	}
	return u.String()
}

func first(doc *html.Node, tag string) *html.Node {
	for n := range doc.Descendants() {
		if n.Type == html.ElementNode && n.Data == tag && n.Namespace == "" {
			return n
		}
	}
	return nil
}

func attr(n *html.Node, key string) string {
	for _, a := range n.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

func text(n *html.Node) string {
	var b strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			b.WriteString(d.Data)
		}
	}
	return b.String()
}
