package egress

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"bailey/packages/action"
	"bailey/packages/tunnel"
)

// A route is all that a connection to a server was checked against. It is
// used again only for the same route, so not after its site was changed.
type route struct {
	action.Site
	named  bool
	secure bool
	h2     bool // the job speaks HTTP/2, so the server may need it
}

// A link is a connection to a server.
type link struct {
	*peer
	route route
	h2    *http.ClientConn // nil for HTTP/1.1; it carries many requests at once
	used  time.Time        // zero while new
}

func (l *link) close() { l.wire.Close() }

func (p *Proxy) dialLink(ctx context.Context, r route) (*link, error) {
	conn, err := p.connect(ctx, r.Target, r.named)
	if err != nil {
		return nil, err
	}
	l := &link{peer: newPeer(conn), route: r}
	if err := l.handshake(ctx, tunnel.TLSConfig(r.Site, p.Roots)); err != nil {
		conn.Close()
		return nil, err
	}
	return l, nil
}

func (l *link) handshake(ctx context.Context, config *tls.Config) (err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	if l.route.secure {
		if l.route.h2 {
			config.NextProtos = []string{"h2", "http/1.1"}
		}
		conn := tls.Client(l.wire, config)
		l.peer = l.over(conn)
		if err := conn.HandshakeContext(ctx); err != nil || conn.ConnectionState().NegotiatedProtocol != "h2" {
			return err
		}
	}
	if !l.route.h2 {
		return nil
	}
	// A ClientConn, unlike a Transport, never sends a request twice.
	made := func(context.Context, string, string) (net.Conn, error) { return l.Conn, nil }
	t := &http.Transport{
		DialContext: made, DialTLSContext: made, Protocols: onlyHTTP2(),
		DisableCompression: true, MaxResponseHeaderBytes: maxReplyHead, HTTP2: http2Limits(512 << 10),
	}
	l.h2, err = t.NewClientConn(ctx, l.route.scheme(), l.route.Target.String())
	return err
}

func (r route) scheme() string {
	if r.secure {
		return "https"
	}
	return "http"
}

// A pool is one job's links that can take another request.
type pool struct {
	mu     sync.Mutex
	links  []*link // the longest unused first
	closed bool
}

// take returns a link for r, or nil. A request that cannot be sent again is
// careful: it gets no link that the server is known to have closed.
func (p *pool) take(r route, careful bool) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := len(p.links) - 1; i >= 0; i-- {
		l := p.links[i]
		if l.route != r {
			continue
		}
		idle := time.Since(l.used)
		if l.h2 != nil && (l.h2.InFlight() > 0 || idle < idleTime && l.h2.Err() == nil) {
			if l.h2.Reserve() != nil {
				continue
			}
			l.used = time.Now()
			return l
		}
		p.links = slices.Delete(p.links, i, i+1)
		if l.h2 == nil && idle < idleTime && (!careful && idle < time.Second || !l.shows(unix.POLLIN)) {
			return l
		}
		l.close()
	}
	return nil
}

func (p *pool) put(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		l.close()
		return
	}
	if len(p.links) >= maxIdle {
		if i := slices.IndexFunc(p.links, func(l *link) bool { return l.h2 == nil || l.h2.InFlight() == 0 }); i >= 0 {
			p.links[i].close()
			p.links = slices.Delete(p.links, i, i+1)
		}
	}
	l.used = time.Now()
	p.links = append(p.links, l)
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.links {
		l.close()
	}
	p.links, p.closed = nil, true
}
