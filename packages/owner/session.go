package owner

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"bailey/packages/api"
	"bailey/packages/attest"
	"bailey/packages/ipc"
)

// A session is one TLS connection on which the machine has proved what it runs.
type session struct {
	conn   *tls.Conn
	client *ipc.Client // fails rather than connect again
	tpm    string
	api.Attestation
}

// attest connects and checks the quote against the owner's image.
func (h *Home) attest(ctx context.Context, wait bool) (_ *session, err error) {
	image, err := attest.ReadImage(h.Image)
	if err != nil {
		return nil, err
	}
	conn, err := h.await(ctx, wait)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			conn.Close()
		}
	}()
	binding, err := attest.Binding(new(conn.ConnectionState()))
	if err != nil {
		return nil, err
	}
	var used atomic.Bool
	s := &session{conn: conn, client: client(func(context.Context) (net.Conn, error) {
		if used.Swap(true) {
			return nil, errors.New("the attested connection was lost: run `bailey unlock` again")
		}
		return conn, nil
	})}
	if s.Attestation, err = api.Attest.Do(ctx, s.client, ipc.None{}); err != nil {
		return nil, err
	}
	s.tpm, err = attest.Verify(s.Evidence, binding, image)
	return s, err
}

// await connects to whatever answers. If wait is set, it tries until ctx ends.
// The tries overlap, because QEMU accepts a connection before its guest listens
// and then leaves it hanging.
func (h *Home) await(ctx context.Context, wait bool) (*tls.Conn, error) {
	anyone := func(*x509.Certificate) error { return nil }
	if !wait {
		return h.dial(ctx, anyone)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	first := make(chan *tls.Conn)
	peer := *h // late tries must not race with Update
	for {
		go func() {
			if conn, err := peer.dial(ctx, anyone); err == nil {
				select {
				case first <- conn:
				case <-ctx.Done():
					conn.Close()
				}
			}
		}()
		select {
		case conn := <-first:
			return conn, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(750 * time.Millisecond):
		}
	}
}
