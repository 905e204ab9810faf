package egress

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// askForCleanable asks for a reply that can be cleaned: not compressed, and
// not in parts, each of which could hold a piece of a value.
func askForCleanable(h http.Header) {
	h["Accept-Encoding"] = []string{"identity"}
	for name := range h {
		if name == "Range" || strings.HasSuffix(name, "-Range") && name != "Content-Range" {
			delete(h, name)
		}
	}
}

// relay passes the server's reply on as it arrives, cleaned.
func (x *exchange) relay(ctx context.Context, l *link, resp *http.Response) error {
	from, length, text := io.Reader(resp.Body), resp.ContentLength, false
	if x.scrub != nil && length != 0 && x.req.Method != http.MethodHead {
		var err error
		if from, err = decode(resp); err != nil {
			return x.fail(err)
		}
		if text = isText(resp.Header.Get("Content-Type")); text || from != io.Reader(resp.Body) {
			length = -1
		}
	}
	dropHopHeaders(resp.Header)
	x.reply.head(resp.StatusCode, x.cleanHeader(resp.Header), length)
	to := x.secrets.cleaner(ctx, x.route.Target.Host, x.reply, !text)
	to.Set = x.scrub
	if err := x.pourReply(to, from, l); err != nil {
		return err
	}
	if err := to.End(); err != nil {
		return err
	}
	x.drained = from == io.Reader(resp.Body) // a decoder may stop short
	return x.reply.end(x.cleanHeader(resp.Trailer))
}

// pourReply copies a body, in large batches once it has proved long.
func (x *exchange) pourReply(to io.Writer, from io.Reader, l *link) error {
	start := &io.LimitedReader{R: from, N: 2 * pieceSize}
	if _, err := pour(to, start); err != nil || start.N > 0 {
		return err
	}
	if x.req.ProtoMajor == 1 && x.occupy(x.batches) {
		defer batch(l.wire, x.client.wire)()
	}
	_, err := pour(to, from)
	return err
}

func (x *exchange) cleanHeader(h http.Header) http.Header {
	for name, values := range h {
		// Alt-Svc offers ways that a job does not have. A cookie that a credential earned is one too.
		if name == "Alt-Svc" || name == "Set-Cookie" && len(x.placeholders) > 0 || x.scrub.In(name) || !httpguts.ValidHeaderFieldName(name) {
			delete(h, name)
			continue
		}
		for i, value := range values {
			values[i] = x.scrub.String(value)
		}
	}
	return h
}

// isText reports whether a body of this type stays valid when its length changes.
func isText(contentType string) bool {
	kind, _, _ := strings.Cut(contentType, ";")
	return strings.HasPrefix(kind, "text/") || !strings.HasPrefix(kind, "application/grpc") &&
		(strings.HasSuffix(kind, "json") || strings.HasSuffix(kind, "xml") || strings.HasSuffix(kind, "urlencoded"))
}

// decode returns the body as the job would come to read it, or fails if that cannot be cleaned.
func decode(resp *http.Response) (io.Reader, error) {
	if resp.StatusCode == http.StatusPartialContent {
		return nil, errors.New("the server sent part of a document, which cannot be checked for secrets: ask for all of it")
	}
	encoding := strings.ToLower(strings.Join(resp.Header["Content-Encoding"], ","))
	delete(resp.Header, "Content-Encoding")
	switch encoding {
	case "", "identity":
		return resp.Body, nil
	case "gzip", "x-gzip":
		return lazily(func() (io.Reader, error) { return gzip.NewReader(resp.Body) }), nil
	case "deflate":
		return lazily(func() (io.Reader, error) { return inflate(bufio.NewReader(resp.Body)) }), nil
	}
	return nil, errors.New("the server compressed its reply, unasked, in a way that cannot be checked for secrets")
}

// inflate reads deflate with or without zlib's wrapper: servers send both.
func inflate(in *bufio.Reader) (io.Reader, error) {
	if start, err := in.Peek(2); err == nil && start[0]&0x0f == 8 && (int(start[0])<<8|int(start[1]))%31 == 0 {
		return zlib.NewReader(in)
	}
	return flate.NewReader(in), nil
}

// lazily opens a reader at its first use, so that the head need not wait for the body.
func lazily(open func() (io.Reader, error)) io.Reader {
	var r io.Reader
	return &struct{ readerFunc }{func(p []byte) (int, error) {
		if r == nil {
			opened, err := open()
			if err != nil {
				return 0, err
			}
			r = opened
		}
		return r.Read(p)
	}}
}
