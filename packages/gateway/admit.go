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
	case r.TLS == nil || len(r.TLS.PeerCertificates) == 0:
		return ipc.Errorf(ipc.Forbidden, "only the `bailey` command may make this call")
	case !g.Owner.ClientKey.Equal(r.TLS.PeerCertificates[0].PublicKey):
		return ipc.Errorf(ipc.Forbidden, "this appliance's image was built for another owner's key: set BAILEY_HOME to the folder that built it. "+
			"If that is lost, restart the appliance with `bailey run` and then run `bailey unlock --recovery --enrol`")
	}
	return nil
}

// owner admits the CLI, and a browser that is logged in.
func (g *Gateway) owner(r *http.Request) error {
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		return g.cli(r)
	}
	s, err := g.state()
	if err != nil {
		return err
	}
	return s.logins.check(bearer(r))
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}
