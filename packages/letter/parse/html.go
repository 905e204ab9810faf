package parse

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"bailey/packages/codes"
)

var (
	unseen    = []string{"head", "script", "style", "template", "svg"}
	blocks    = []string{"p", "div", "br", "tr", "table", "li", "ul", "ol", "dt", "dd", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "pre", "blockquote", "center", "section", "article", "header", "footer"}
	stressing = []string{"b", "strong", "code", "kbd", "mark", "big", "td"}

	lone        = regexp.MustCompile(`^\s*[\pL\pN][\pL\pN -]{3,24}\s*$`)
	large       = regexp.MustCompile(`(?i)font-(size|weight)|letter-spacing|monospace`)
	undisplayed = regexp.MustCompile(`(?i)display\s*:\s*none`)
	padding     = strings.NewReplacer("\u200b", "", "\ufeff", "", "\u034f", "", "\u00ad", "")
	escapeLink  = strings.NewReplacer(" ", "%20", "\n", "", "\t", "", "<", "%3C", ">", "%3E", `"`, "%22")
)

// html returns the text that a reader would see, a line a block, with each link's address after its words.
func (m *message) html(source string) string {
	doc, err := html.Parse(strings.NewReader(source[:min(len(source), 4*maxText)]))
	if err != nil {
		m.Problem = "its HTML is nested too deeply to be read"
		return ""
	}
	var b, out strings.Builder
	render(&b, doc, false)
	for line := range strings.Lines(padding.Replace(b.String())) {
		if words := strings.Fields(line); len(words) > 0 {
			out.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return out.String()
}

func render(b *strings.Builder, n *html.Node, keepLines bool) {
	switch {
	case n.Type == html.TextNode && keepLines:
		b.WriteString(n.Data)
		return
	case n.Type == html.TextNode && stressed(n):
		word := strings.TrimSpace(n.Data)
		b.WriteString(strings.ReplaceAll(strings.Replace(n.Data, word, codes.Stress+word, 1), "\n", " "))
		return
	case n.Type == html.TextNode:
		b.WriteString(strings.ReplaceAll(n.Data, "\n", " "))
		return
	case n.Type == html.CommentNode, slices.Contains(unseen, n.Data), undisplayed.MatchString(attribute(n, "style")):
		return
	}
	edge := ""
	if slices.Contains(blocks, n.Data) {
		edge = "\n"
	} else if n.Data == "td" || n.Data == "th" || n.Data == "img" {
		edge = " "
	}
	b.WriteString(edge + attribute(n, "alt"))
	start := b.Len()
	for child := range n.ChildNodes() {
		render(b, child, keepLines || n.Data == "pre")
	}
	if address := strings.TrimSpace(attribute(n, "href")); strings.Contains(address, "://") && address != strings.TrimSpace(b.String()[start:]) {
		b.WriteString(" <" + escapeLink.Replace(address) + "> ")
	}
	b.WriteString(edge)
}

// stressed reports whether a text node is a token that is all of a bold or large element, or of a cell.
func stressed(n *html.Node) bool {
	return n.PrevSibling == nil && n.NextSibling == nil && lone.MatchString(n.Data) &&
		(slices.Contains(stressing, n.Parent.Data) || large.MatchString(attribute(n.Parent, "style")))
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
