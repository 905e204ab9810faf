package tools

import (
	"bufio"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"sync"

	"bailey/packages/page"
)

// Digest reads the pages whose addresses are the lines of in, and writes a line
// for each: a hash of its text as WebPage gives it, which scripts, markup and
// clocks do not change, or nothing if it cannot be read.
func Digest(ctx context.Context, client *http.Client, in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		if p, err := page.Read(ctx, client, lines.Text()); err == nil {
			text := clocks().ReplaceAllString(p.Markdown, "")
			fmt.Fprintf(out, "%x", sha256.Sum256(fmt.Appendf(nil, "%d %s", len(text), text)))
		}
		fmt.Fprintln(out)
	}
	return lines.Err()
}

// clocks matches what changes on a page only because time passes: an age, a time
// with seconds, and a time or date that the page gives as its own. Any other time
// or date may be an event's, and then its change is news.
var clocks = sync.OnceValue(func() *regexp.Regexp {
	const (
		age     = `\b(?:\d+|an?) ?(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|month|year|[smhd])s? ago\b|\bjust now\b|\d+ ?(?:秒|分钟|小时|天)前`
		half    = `(?: ?[ap]m\b)?`
		seconds = `\d?\d:\d\d:\d\d(?:\.\d+)?` + half
		month   = `(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`
		day     = `\d?\d(?:st|nd|rd|th)?`
		date    = `\d{4}[-/年]\d?\d[-/月]\d?\d日?|\d?\d[./]\d?\d[./]\d{4}|(?:` + day + ` ` + month + `|` + month + ` ` + day + `),? \d{4}`
		weekday = `(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b`
		stamp   = `(?:[ ,:：*_>T]|at|on)*(?:` + date + `|` + seconds + `|\d?\d:\d\d` + half + `|` + weekday + `)`
		own     = `\b(?:updated|generated|refreshed|lastBuildDate|today is|it is now|time now|(?:current|server) time(?: is)?)|更新时间|当前时间`
	)
	return regexp.MustCompile(`(?i)(?:` + own + `)(?:` + stamp + `)+|` + seconds + `|` + age)
})
