package gateway

import (
	"net/http"
	"strings"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

var errLocked = ipc.Errorf(api.CodeLocked, "the appliance is locked: run `bailey unlock`")

func (g *Gateway) anyone(*http.Request) error { return nil }

func (g *Gateway) unlocked(*http.Request) error {
	if !g.Unlocked() {
		return errLocked
	}
	return nil
}

// cli admits the holder of the key that is built into the image.
func (g *Gateway) cli(r *http.Request) error {
	switch {
	case !showsCertificate(r):
		return ipc.Errorf(ipc.Forbidden, "only the `bailey` command may make this call")
	case !g.Owner.ClientKey.Equal(r.TLS.PeerCertificates[0].PublicKey):
		return ipc.Errorf(ipc.Forbidden, "this appliance's image was built for another owner's key: set BAILEY_HOME to the folder that built it. "+
			"If that is lost, restart the appliance with `bailey run` and then run `bailey unlock --recovery --enrol`")
	}
	return nil
}

// loggedIn admits the CLI, and a browser that has a token.
func (g *Gateway) loggedIn(r *http.Request) error {
	if showsCertificate(r) {
		return g.cli(r)
	}
	if _, err := g.state(); err != nil {
		return err
	}
	if sessionOf(r.Context()) == nil {
		return errLogin
	}
	return nil
}

// owner admits the CLI, and a browser with all that the call asks of one.
func (g *Gateway) owner(r *http.Request) error {
	if err := g.loggedIn(r); err != nil {
		return err
	}
	return g.confirm(r)
}

func showsCertificate(r *http.Request) bool { return r.TLS != nil && len(r.TLS.PeerCertificates) > 0 }

// withSession gives the request of a browser that is logged in its session.
func (g *Gateway) withSession(r *http.Request) (_ *http.Request, done func()) {
	token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	s, err := g.state()
	if !ok || err != nil || showsCertificate(r) {
		return r, func() {}
	}
	ctx, done := s.logins.open(r.Context(), s.logins.hash(token))
	return r.WithContext(ctx), done
}
