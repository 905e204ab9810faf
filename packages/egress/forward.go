package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"bailey/packages/action"
)

// forward sends an allowed request and relays the reply.
func (x *exchange) forward(ctx context.Context) error {
	repeatable := x.action.Class == action.Read
	if kept := x.pool.take(x.route, !repeatable); kept != nil {
		// The server may have closed it just now. Only a read is tried again.
		if answered, err := x.over(ctx, kept); answered {
			return err
		} else if !repeatable || ctx.Err() != nil {
			return x.fail(err)
		}
	}
	l, err := x.open(ctx)
	if err != nil {
		return x.fail(err)
	}
	if l.h2 != nil && l.h2.Reserve() == nil {
		x.pool.put(l)
	} else if l.h2 != nil {
		defer l.close()
	}
	answered, err := x.over(ctx, l)
	if !answered {
		return x.fail(err)
	}
	return err
}

// over makes the exchange on one link, and reports whether the server answered.
func (x *exchange) over(ctx context.Context, l *link) (answered bool, err error) {
	x.entry.Add(x.brings)
	if l.h2 != nil {
		resp, err := l.h2.RoundTrip(x.http2Request(ctx))
		if err != nil {
			return false, x.unanswered()
		}
		defer resp.Body.Close()
		return true, x.relay(ctx, l, resp)
	}
	reusable, stop := false, context.AfterFunc(ctx, l.close)
	defer func() {
		if stop() && reusable {
			x.pool.put(l)
		} else {
			l.close()
		}
	}()
	var sent atomic.Bool
	x.sendHTTP1(ctx, l, &sent)
	resp, err := readHead(l.peer, maxReplyHead, x.readReply) //nolint:bodyclose // closing would read it to its end
	if err != nil {
		return false, x.unanswered()
	}
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return true, x.relayWebSocket(ctx, l, resp)
	}
	l.wire.beforeWait = func() { _ = x.reply.flush() } // the next write repeats the error
	err = x.relay(ctx, l, resp)
	l.wire.beforeWait = nil
	reusable = err == nil && x.drained && sent.Load() && !resp.Close && l.in.Buffered() == 0
	return true, err
}

// unanswered leaves out the parser's error, which could quote part of a real value.
func (x *exchange) unanswered() error {
	return fmt.Errorf("%s closed the connection or did not answer in HTTP. It may have received the request", x.route.Target)
}

// readReply skips interim replies.
func (x *exchange) readReply(in *bufio.Reader) (*http.Response, error) {
	for {
		resp, err := http.ReadResponse(in, x.req)
		if err != nil || resp.StatusCode >= http.StatusOK || resp.StatusCode == http.StatusSwitchingProtocols && x.websocket {
			return resp, err
		}
		if resp.StatusCode == http.StatusSwitchingProtocols {
			return nil, errors.New("an upgrade that was not asked for")
		}
	}
}

// sendHTTP1 writes a short request at once, and a long one while the reply is
// read: a server may answer before its end. A write that fails shows as a
// missing reply.
func (x *exchange) sendHTTP1(ctx context.Context, l *link, sent *atomic.Bool) {
	head := appendRequest(l.out.AvailableBuffer(), x.req, " HTTP/1.1", "\r\n")
	if b := &x.body; b.isWhole() && b.trailer == nil && len(b.start) <= pieceSize {
		if len(b.start) > 0 || x.req.Method != http.MethodGet && x.req.Method != http.MethodHead {
			head = appendLength(head, int64(len(b.start)))
		}
		_, err := l.Write(append(append(head, "\r\n"...), b.start...))
		sent.Store(err == nil)
		return
	}
	from, length := x.outgoing(ctx)
	go func() {
		sent.Store(x.upload(l, head, from, length) == nil)
		if x.stopped.Load() != nil {
			l.abort()
		}
	}()
}

func (x *exchange) upload(l *link, head []byte, from io.Reader, length int64) error {
	if length >= 0 {
		if _, err := l.Write(append(appendLength(head, length), "\r\n"...)); err != nil {
			return err
		}
		_, err := pour(l, from)
		return err
	}
	if _, err := l.Write(append(head, chunked+"\r\n"...)); err != nil {
		return err
	}
	chunks := httputil.NewChunkedWriter(l.out)
	if _, err := pour(writerFunc(func(p []byte) (int, error) {
		n, _ := chunks.Write(p) // the flush repeats the error
		return n, l.flush()
	}), from); err != nil {
		return err
	}
	endChunks(l.out, chunks, x.body.trailer)
	return l.flush()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (x *exchange) http2Request(ctx context.Context) *http.Request {
	out := &http.Request{
		Method: x.req.Method, Host: x.req.Host, Header: x.req.Header.Clone(), Trailer: x.body.trailer,
		// An opaque address goes out byte for byte.
		URL: &url.URL{Scheme: x.route.scheme(), Host: x.req.Host, Opaque: "//" + x.req.Host + x.req.RequestURI},
	}
	delete(out.Header, "Trailer")
	if out.Header["User-Agent"] == nil {
		out.Header["User-Agent"] = nil // or net/http would add its own
	}
	if from, length := x.outgoing(ctx); length != 0 {
		out.Body, out.ContentLength = struct {
			io.Reader
			io.Closer
		}{from, x.req.Body}, length
	}
	return out.WithContext(ctx)
}
