package parse

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"mime"
	"regexp"
	"strings"

	"bailey/packages/plain"
)

// Limits on the work that a message can cause.
const (
	maxParts = 500
	maxDepth = 30
)

// A format is what must be undone before an attachment is filtered.
type format int

const (
	markup format = iota + 1
	folded
	forwarded
)

// A part is a header and a body. The libraries' readers refuse a whole message
// for one bad line, so it is split here.
type part struct {
	fields map[string]string // the first of each name, unfolded
	stray  []byte            // lines among them that are no fields
	body   []byte
	depth  int
	format format
}

// unwrap undoes what saving a message as a file may add.
func unwrap(raw []byte) []byte {
	if bytes.HasPrefix(raw, []byte("\xff\xfe")) || bytes.HasPrefix(raw, []byte("\xfe\xff")) {
		raw = []byte(plain.Text(raw))
	}
	if !bytes.Contains(raw, []byte("\n")) {
		raw = bytes.ReplaceAll(raw, []byte("\r"), []byte("\n"))
	}
	raw = bytes.TrimLeft(bytes.TrimPrefix(raw, []byte("\ufeff")), "\r\n")
	if bytes.HasPrefix(raw, []byte("From ")) { // an mbox's separator
		_, raw, _ = bytes.Cut(raw, []byte("\n"))
	}
	return raw
}

func split(raw []byte, depth int) part {
	p := part{fields: map[string]string{}, depth: depth}
	for len(raw) > 0 {
		end := 0
		for end == 0 || end < len(raw) && (raw[end] == ' ' || raw[end] == '\t') {
			line, _, found := bytes.Cut(raw[end:], []byte("\n"))
			if end += len(line); found {
				end++
			}
			if len(bytes.TrimRight(raw[:end], "\r\n")) == 0 {
				p.body = raw[end:]
				if len(p.stray) > 0 {
					p.stray = append(p.stray, '\n')
				}
				return p
			}
		}
		name, value, found := strings.Cut(string(raw[:end]), ":")
		name = strings.ToLower(strings.TrimRight(name, " \t"))
		if !found || name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
			p.stray = append(p.stray, raw[:end]...)
		} else if _, seen := p.fields[name]; !seen {
			p.fields[name] = strings.TrimSpace(unfold.Replace(value))
		}
		raw = raw[end:]
	}
	return p
}

var unfold = strings.NewReplacer("\r", "", "\n", "")

func (p part) get(name string) string { return p.fields[name] }

// media reads a field like Content-Type. Where it breaks the grammar, each parameter is taken up to the next semicolon.
func (p part) media(name string) (kind string, params map[string]string) {
	field := p.get(name)
	kind, params, err := mime.ParseMediaType(field)
	if err == nil {
		return kind, params
	}
	pieces, params := strings.Split(field, ";"), map[string]string{}
	for _, piece := range pieces[1:] {
		key, value, _ := strings.Cut(piece, "=")
		params[strings.ToLower(strings.TrimSpace(key))] = strings.Trim(value, "\"' \t")
	}
	return strings.ToLower(strings.TrimSpace(pieces[0])), params
}

// children returns the parts of a multipart body, also if its end is missing.
func (p part) children(boundary string) (out []part) {
	start, at, mark := -1, 0, []byte("--"+boundary)
	for line := range bytes.Lines(p.body) {
		rest, marked := bytes.CutPrefix(bytes.TrimRight(line, " \t\r\n"), mark)
		if last := string(rest) == "--"; marked && boundary != "" && (last || len(rest) == 0) {
			if start >= 0 {
				content := bytes.TrimSuffix(bytes.TrimSuffix(p.body[start:at], []byte("\n")), []byte("\r"))
				out = append(out, split(content, p.depth+1))
			}
			if start = at + len(line); last || len(out) > maxParts {
				return out
			}
		}
		at += len(line)
	}
	if start >= 0 {
		out = append(out, split(p.body[start:], p.depth+1))
	}
	return out
}

// knownEncoding is found also among comments, quotes and parameters: a body that stayed encoded would pass the filter.
var knownEncoding = regexp.MustCompile(`base64|quoted-printable`)

// content undoes the transfer encoding. Stray lines may be the start of a body
// that lacks its empty line, so they are kept wherever they can be text.
func (p part) content() []byte {
	encoding, body := knownEncoding.FindString(strings.ToLower(p.get("content-transfer-encoding"))), p.body
	if len(p.stray) > 0 && (encoding != "base64" || len(body) == 0) {
		body = append(bytes.Clone(p.stray), body...)
	}
	switch encoding {
	case "base64":
		return fromBase64(body)
	case "quoted-printable":
		return fromQuoted(body)
	}
	return body
}

// fromBase64 skips what is not of the alphabet, and goes on after padding.
func fromBase64(in []byte) []byte {
	out := make([]byte, 0, len(in)/4*3+3)
	for piece := range bytes.SplitSeq(in, []byte("=")) {
		piece = bytes.Map(func(r rune) rune {
			if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '/' && r <= '9' || r == '+' {
				return r
			}
			return -1
		}, piece)
		out, _ = base64.RawStdEncoding.AppendDecode(out, piece) // only a lone last letter can be wrong
	}
	return out
}

// fromQuoted leaves an = that starts no escape as it is.
func fromQuoted(in []byte) []byte {
	out := make([]byte, 0, len(in))
	for {
		before, after, found := bytes.Cut(in, []byte("="))
		if out = append(out, before...); !found {
			return out
		}
		var b [1]byte
		if rest := bytes.TrimLeft(after, " \t\r"); len(rest) == 0 || rest[0] == '\n' {
			in = rest[min(1, len(rest)):]
		} else if n, _ := hex.Decode(b[:], after[:min(2, len(after))]); n == 1 {
			out, in = append(out, b[0]), after[2:]
		} else {
			out, in = append(out, '='), after
		}
	}
}
