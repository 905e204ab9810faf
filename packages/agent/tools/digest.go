package tools

import (
	"bufio"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"

	"bailey/packages/page"
)

// Digest reads the pages whose addresses are the lines of in, and writes a hash
// of their text as WebPage gives it. Scripts and markup do not change it.
func Digest(ctx context.Context, client *http.Client, in io.Reader, out io.Writer) error {
	hash, lines := sha256.New(), bufio.NewScanner(in)
	for lines.Scan() {
		p, err := page.Read(ctx, client, lines.Text())
		if err != nil {
			return err
		}
		fmt.Fprintf(hash, "%d %s", len(p.Markdown), p.Markdown)
	}
	fmt.Fprintf(out, "%x", hash.Sum(nil))
	return lines.Err()
}
