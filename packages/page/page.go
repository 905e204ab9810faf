// Package page reads a web page as Markdown, for a model.
package page

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

// MaxBytes is how much of a page is read, after decompression.
const MaxBytes = 8 << 20

// maxRefusal is how much of a refusal's text is passed on.
const maxRefusal = 2000

// A Page is what was found at an address.
type Page struct {
	URL      string // after redirects
	Title    string
	Markdown string // plain text and JSON are left as they are
	Cut      bool   // the page is longer than MaxBytes, and this is its start
}

// Read gets a page. It sets no time limit, since a request may wait at a card.
// If the request is refused, the error holds the text that says why.
func Read(ctx context.Context, client *http.Client, address string) (Page, error) {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Page{}, fmt.Errorf("%q is not a web address: give one that starts with https:// or http://", address)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return Page{}, err
	}
	req.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Bailey)")
	req.Header.Set("Accept", "text/html, text/markdown, text/plain;q=0.9, */*;q=0.5")
	resp, err := client.Do(req)
	if err != nil {
		return Page{}, err
	}
	defer resp.Body.Close()
	p, err := decode(resp)
	if resp.StatusCode >= http.StatusBadRequest {
		why := strings.ToValidUTF8(p.Markdown[:min(len(p.Markdown), maxRefusal)], "")
		return Page{}, errors.New(strings.TrimSuffix(resp.Status+": "+strings.TrimSpace(why), ": "))
	}
	return p, err
}

func decode(resp *http.Response) (Page, error) {
	start, err := io.ReadAll(io.LimitReader(resp.Body, 512))
	if err != nil {
		return Page{}, fmt.Errorf("the page was cut short: %w", err)
	}
	declared := resp.Header.Get("Content-Type")
	kind, _, _ := mime.ParseMediaType(declared)
	if kind == "" || kind == "application/octet-stream" {
		kind, _, _ = mime.ParseMediaType(http.DetectContentType(start))
	}
	isHTML := kind == "text/html" || kind == "application/xhtml+xml"
	if !isHTML && !isText(kind) {
		return Page{}, fmt.Errorf("the address holds %s, not a page or text: save it with `fetch -o FILE URL`", kind)
	}
	body, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), resp.Body), MaxBytes+1))
	if err != nil {
		return Page{}, fmt.Errorf("the page was cut short: %w", err)
	}
	p := Page{URL: resp.Request.URL.String(), Cut: len(body) > MaxBytes}
	p.Markdown, err = toUTF8(body[:min(len(body), MaxBytes)], declared)
	if err == nil && isHTML {
		p.Title, p.Markdown, err = fromHTML(p.Markdown, resp.Request.URL)
	}
	return p, err
}

func isText(kind string) bool {
	for _, suffix := range []string{"json", "+xml", "/xml", "yaml", "/javascript", "/toml"} {
		if strings.HasSuffix(kind, suffix) {
			return true
		}
	}
	return strings.HasPrefix(kind, "text/")
}

// toUTF8 decodes a body. The library guesses from the first kilobyte alone, so
// where it only guesses, a body that is valid UTF-8 is taken as that.
func toUTF8(body []byte, contentType string) (string, error) {
	encoding, name, certain := charset.DetermineEncoding(body, contentType)
	if len(body) == MaxBytes {
		body = bytes.TrimRight(body, "\ufffd") // drops a character that the limit split
	}
	if name == "utf-8" || !certain && utf8.Valid(body) {
		return strings.TrimPrefix(strings.ToValidUTF8(string(body), "\ufffd"), "\ufeff"), nil
	}
	text, err := encoding.NewDecoder().Bytes(body)
	return strings.TrimPrefix(string(text), "\ufeff"), err
}
