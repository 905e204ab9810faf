// Package tunnel gives a service that has no network an HTTP client. Its
// connections go through Sentinel, which allows only the service's own host.
// TLS ends in the service, so Sentinel does not see its credential.
package tunnel

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"time"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/ipc"
)

// A tunnel starts as a call to api.Tunnel that upgrades to Protocol.
const (
	Protocol     = "bailey-tunnel"
	TargetHeader = "Bailey-Target" // of the call: HOST:PORT
	CAHeader     = "Bailey-Ca"     // of the reply: the site's CA, as PEM in base64
)

const handshakeTime = 30 * time.Second

// Client returns a client that follows no redirect and has no time limit.
// A host that Sentinel does not allow fails with api.CodeRefused.
func Client(c *ipc.Client) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			MaxIdleConnsPerHost: 8,
			IdleConnTimeout:     time.Minute,
			DialContext: func(ctx context.Context, _, addr string) (net.Conn, error) {
				conn, _, err := open(ctx, c, addr)
				return conn, err
			},
			DialTLSContext: func(ctx context.Context, _, addr string) (net.Conn, error) {
				return openTLS(ctx, c, addr)
			},
		},
	}
}

// Dial opens a plain connection to HOST:PORT, for a protocol other than HTTP.
// The config verifies that host, for tls.Client or STARTTLS.
func Dial(ctx context.Context, c *ipc.Client, addr string) (net.Conn, *tls.Config, error) {
	conn, site, err := open(ctx, c, addr)
	if err != nil {
		return nil, nil, err
	}
	return conn, TLSConfig(site, nil), nil
}

func openTLS(ctx context.Context, c *ipc.Client, addr string) (net.Conn, error) {
	conn, config, err := Dial(ctx, c, addr)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTime)
	defer cancel()
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return secure, nil
}

func open(ctx context.Context, c *ipc.Client, addr string) (_ net.Conn, site action.Site, err error) {
	if site.Target, err = action.OwnerTarget(addr); err != nil {
		return nil, site, err
	}
	base := c.Base
	if base == "" {
		base = "http://" + api.Tunnel.Service
	}
	conn := &upgraded{}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { conn.Conn = got.Conn }})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, base+api.Tunnel.Path(), nil)
	if err != nil {
		return nil, site, err
	}
	req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {Protocol}, TargetHeader: {site.Target.String()}}
	resp, err := c.Transport.RoundTrip(req)
	if err != nil {
		return nil, site, fmt.Errorf("%w: %w", ipc.Errorf(ipc.Unavailable, "Sentinel did not answer"), err)
	}
	stream, ok := resp.Body.(io.ReadWriter)
	ca, err := base64.StdEncoding.DecodeString(resp.Header.Get(CAHeader))
	if !ok || err != nil {
		defer resp.Body.Close()
		return nil, site, refusal(resp)
	}
	conn.stream, site.CA = stream, string(ca)
	return conn, site, nil
}

func refusal(resp *http.Response) error {
	var reply struct{ Error, Code string }
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil {
		return fmt.Errorf("open a tunnel: %s", resp.Status)
	}
	return &ipc.Error{Code: reply.Code, Message: reply.Error}
}

// upgraded reads through the reply's body, which may have buffered the first bytes.
type upgraded struct {
	net.Conn
	stream io.Reader
}

func (u *upgraded) Read(p []byte) (int, error) { return u.stream.Read(p) }
