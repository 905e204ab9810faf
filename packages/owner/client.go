package owner

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

// CodeNotRunning is the code of an error that says that nothing answers at the appliance's address.
const CodeNotRunning = "not-running"

const handshakeTimeout = 15 * time.Second

var (
	errLocked   = ipc.Errorf(api.CodeLocked, "the appliance is locked: run `bailey unlock`")
	errStranger = ipc.Errorf(ipc.Forbidden, "the machine that answers is not the one that you last unlocked, so nothing was sent to it: run `bailey unlock` to have it checked")
)

// Client returns a client that speaks as the owner, to the pinned gateway
// only. Its errors have the code CodeNotRunning or api.CodeLocked if that is why.
func (h *Home) Client() *ipc.Client {
	pinned, address, key := h.Certificate, h.Address, h.keys.signer()
	return client(api.CLIServerName, func(ctx context.Context) (net.Conn, error) {
		return dial(ctx, address, key, func(peer *x509.Certificate) error {
			switch {
			case bytes.Equal(peer.Raw, pinned):
				return nil
			case peer.Subject.CommonName == api.LockedName:
				return errLocked
			}
			return errStranger
		})
	})
}

// LoginURL returns a link that logs one browser in, once and soon.
func (h *Home) LoginURL(ctx context.Context) (string, error) {
	code, err := api.LoginCode.Do(ctx, h.Client(), ipc.None{})
	if err != nil {
		return "", err
	}
	// A passkey needs a name, not an IP address.
	return strings.Replace(h.AppURL, "//127.0.0.1:", "//localhost:", 1) + "/#login=" + code.Code, nil
}

// client speaks HTTP/2, so that uploads and streams are full duplex.
func client(host string, dial func(context.Context) (net.Conn, error)) *ipc.Client {
	return &ipc.Client{Base: "https://" + host, Transport: &http.Transport{
		ForceAttemptHTTP2:  true,
		DisableCompression: true,
		HTTP2:              &http.HTTP2Config{SendPingTimeout: 30 * time.Second, PingTimeout: time.Minute},
		DialTLSContext:     func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
	}}
}

// dial connects as the owner to a gateway whose certificate passes check.
func dial(ctx context.Context, address string, key ed25519.PrivateKey, check func(*x509.Certificate) error) (*tls.Conn, error) {
	if address == "" {
		return nil, ipc.Errorf(CodeNotRunning, "%v", ErrNoAppliance)
	}
	template := &x509.Certificate{} // only its key counts
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, notRunning(address)
	}
	conn := tls.Client(raw, &tls.Config{
		MinVersion:         tls.VersionTLS13,
		ServerName:         api.CLIServerName,
		NextProtos:         []string{"h2"},
		Certificates:       []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		InsecureSkipVerify: true, // no authority vouches for the gateway: a pin or a quote does
		VerifyConnection:   func(s tls.ConnectionState) error { return check(s.PeerCertificates[0]) },
	})
	if err := conn.HandshakeContext(ctx); err != nil {
		raw.Close()
		if _, refused := errors.AsType[*ipc.Error](err); refused {
			return nil, err
		}
		return nil, fmt.Errorf("%w (%w)", notRunning(address), err)
	}
	return conn, nil
}

func notRunning(address string) error {
	return ipc.Errorf(CodeNotRunning, "the appliance is not running, or is still starting (nothing answers at %s): start it with `bailey run`, or where it is hosted", address)
}
