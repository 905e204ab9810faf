package gateway

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"golang.org/x/crypto/acme"
	"golang.org/x/net/netutil"

	"bailey/packages/api"
)

// maxConnections is for each listener. Further ones wait in the kernel.
const maxConnections = 512

// Serve answers plain HTTP, for a listener that only the owner's loopback leads to.
func (g *Gateway) Serve(l net.Listener) error {
	return g.server().Serve(netutil.LimitListener(l, maxConnections))
}

// ServeTLS answers the CLI and browsers.
func (g *Gateway) ServeTLS(l net.Listener) error {
	s := g.server()
	s.TLSConfig = &tls.Config{GetConfigForClient: g.tlsConfig}
	return s.ServeTLS(netutil.LimitListener(l, maxConnections), "", "")
}

func (g *Gateway) server() *http.Server {
	return &http.Server{
		Handler:           g,
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    maxHeaders,
		ConnContext:       withConn,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: time.Minute, PingTimeout: time.Minute, MaxReadFrameSize: 64 << 10},
		ErrorLog:          log.New(io.Discard, "", 0), // else any stranger's failed handshake writes to the log
	}
}

// tlsConfig allows no resumption, so that each connection shows both certificates.
func (g *Gateway) tlsConfig(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	c := &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{*g.throwAway},
		NextProtos:             []string{"h2", "http/1.1"},
		SessionTicketsDisabled: true,
	}
	if s, err := g.state(); err == nil {
		c.Certificates[0] = *s.certificate
		if m := s.certificates.manager(hello.ServerName); m != nil && !g.onTrial() {
			c.GetCertificate, c.NextProtos = m.GetCertificate, append(c.NextProtos, acme.ALPNProto)
		}
	}
	if hello.ServerName == api.CLIServerName {
		c.ClientAuth = tls.RequireAnyClientCert // each call checks whose it is, and can then say why not
	}
	return c, nil
}
