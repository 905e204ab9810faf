package owner

import (
	"context"
	"crypto/ed25519"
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
	conn    *tls.Conn
	client  *ipc.Client // fails rather than connect again
	keys    keys        // that the machine answers to
	binding []byte
	api.Attestation

	image  *attest.Image
	staged bool // image is that of Home.Next
	attest.Proof
}

// attest connects and checks the quote against the owner's image, or the staged one.
func (h *Home) attest(ctx context.Context, wait bool) (*session, error) {
	image, err := h.Release()
	if err != nil {
		return nil, err
	}
	s, err := h.quote(ctx, wait)
	if err != nil {
		return nil, err
	}
	if err = s.verify(image); errors.Is(err, attest.ErrImage) && h.Next != nil {
		if image, err = attest.ReadImage(h.Next.Image); err == nil {
			s.staged, err = true, s.verify(image)
		}
	}
	if errors.Is(err, attest.ErrImage) {
		if followed, saveErr := h.follow(s); followed {
			s.staged, err = false, saveErr
		}
	}
	if err != nil {
		s.conn.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) verify(image *attest.Image) (err error) {
	s.image = image
	s.Proof, err = attest.Verify(s.Evidence, s.binding, image)
	return err
}

// quote returns a session that is yet to be verified.
func (h *Home) quote(ctx context.Context, wait bool) (*session, error) {
	s, err := quoteAs(ctx, h.Address, h.keys, wait)
	// A staged release with other keys says that the caller is a stranger, or that it is on trial.
	if code := ipc.Code(err); h.nextKeys != nil && (code == ipc.Forbidden || code == api.CodeLocked) {
		return quoteAs(ctx, h.Address, *h.nextKeys, wait)
	}
	return s, err
}

func quoteAs(ctx context.Context, address string, k keys, wait bool) (*session, error) {
	conn, err := await(ctx, address, k.signer(), wait)
	if err != nil {
		return nil, err
	}
	var used atomic.Bool
	s := &session{conn: conn, keys: k, client: client(api.SessionHost, func(context.Context) (net.Conn, error) {
		if used.Swap(true) {
			return nil, errors.New("the attested connection was lost: run `bailey unlock` again")
		}
		return conn, nil
	})}
	if s.binding, err = attest.Binding(new(conn.ConnectionState())); err == nil {
		s.Attestation, err = api.Attest.Do(ctx, s.client, ipc.None{})
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return s, nil
}

// A Report is what a machine has proved on one connection.
type Report struct {
	attest.Proof
	Release  *attest.Image `json:"release"`
	Open     bool          `json:"open"`
	Enrolled bool          `json:"enrolled"` // the TPM and the drivers are the pinned ones; else none are pinned

	// The processor's word is for the caller to verify. It must hold ReportData.
	Hardware      *api.Report `json:"-"`
	HardwareError string      `json:"-"`
	ReportData    []byte      `json:"-"`
}

// Attest checks the machine against a manifest, or with nil against the owner's image, and sends it no key.
func (h *Home) Attest(ctx context.Context, manifest *attest.Image) (_ Report, err error) {
	var s *session
	if manifest == nil {
		s, err = h.attest(ctx, false)
	} else {
		s, err = h.quote(ctx, false)
	}
	if err != nil {
		return Report{}, err
	}
	defer s.conn.Close()
	if manifest != nil {
		err = s.verify(manifest)
	}
	if err == nil {
		err = h.admitMachine(s)
	}
	return Report{s.Proof, s.image, s.Open, h.TPM != "", s.Hardware, s.HardwareError, attest.ReportData(s.binding, s.Key)}, err
}

// await connects to whatever answers. If wait is set, it tries until ctx ends.
// The tries overlap, because QEMU accepts a connection before its guest listens
// and then leaves it hanging.
func await(ctx context.Context, address string, key ed25519.PrivateKey, wait bool) (*tls.Conn, error) {
	anyone := func(*x509.Certificate) error { return nil }
	if !wait {
		return dial(ctx, address, key, anyone)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	first := make(chan *tls.Conn)
	for {
		go func() {
			if conn, err := dial(ctx, address, key, anyone); err == nil {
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
