package tools

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
	"bailey/packages/label"
	"bailey/packages/page"
	"bailey/packages/tool"
)

// pagePart is how much of a page one call returns.
const pagePart = 24 << 10

// WebPage returns the tool that reads a page with client.
func WebPage(client *http.Client) tool.Tool {
	return tool.New("web_page", "Read a web page as text.",
		`"url":{"type":"string"},"offset":{"type":"integer","description":"to read on in a long page"}`, []string{"url"},
		func(ctx context.Context, _ tool.Call, args struct {
			URL    string
			Offset uint
		}) (string, label.Set, error) {
			p, err := page.Read(ctx, client, args.URL)
			if err != nil {
				return "", 0, err
			}
			start := min(args.Offset, uint(len(p.Markdown)))
			text := p.Markdown[start:]
			if len(text) > pagePart {
				text = fmt.Sprintf("%s\n[The page goes on at offset %d.]", text[:pagePart], start+pagePart)
			} else if p.Cut {
				text += "\n[The rest of the page is too long to read.]"
			}
			return fmt.Sprintf("%s\n%s\n\n%s", clip.Line(p.Title, 300), clip.Line(p.URL, 1000), text), 0, nil
		})
}

// Search returns the tool that asks the search connector.
func Search(connectors *ipc.Client) tool.Tool {
	return tool.New("search", "Search the web.", `"query":{"type":"string"}`, []string{"query"},
		func(ctx context.Context, _ tool.Call, args struct{ Query string }) (string, label.Set, error) {
			hits, err := api.SearchQuery.Do(ctx, connectors, args.Query)
			if err == nil && len(hits) == 0 {
				return "Nothing was found.", 0, nil
			}
			var b strings.Builder
			for i, hit := range hits {
				fmt.Fprintf(&b, "%d. %s\n%s\n%s\n\n", i+1, clip.Line(hit.Title, 300), hit.URL, clip.Line(hit.Snippet, 600))
			}
			return b.String(), 0, err
		})
}
