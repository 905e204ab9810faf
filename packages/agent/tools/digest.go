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

// Digest reads the pages whose addresses are the lines of in, and writes a line
// for each: a hash of its text as WebPage gives it, which scripts and markup do
// not change, or nothing if it cannot be read.
func Digest(ctx context.Context, client *http.Client, in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		if p, err := page.Read(ctx, client, lines.Text()); err == nil {
			fmt.Fprintf(out, "%x", sha256.Sum256(fmt.Appendf(nil, "%d %s", len(p.Markdown), p.Markdown)))
		}
		fmt.Fprintln(out)
	}
	return lines.Err()
}
