// Package gateway is the owner's way in. It knows the CLI by its certificate
// and a browser by its token, and passes their calls on to the other services,
// which take them for the owner's.
package gateway

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

// Config is what a gateway works with.
type Config struct {
	Owner    api.Owner
	StateDir string      // touched only when Unlocked
	Unlocked func() bool // never turns false again
	Services *ipc.Client
}

// A Gateway answers the owner.
type Gateway struct {
	Config
	routes    http.Handler
	throwAway *tls.Certificate // shown while locked

	mu   sync.Mutex // guards kept
	kept *state
}

// New returns a gateway.
func New(c Config) (*Gateway, error) {
	g := &Gateway{Config: c}
	m := http.NewServeMux()
	route(m, api.GatewayStatus, g.anyone, g.status)
	route(m, api.Attest, g.cli, g.attest)
	route(m, api.Enrol, g.cli, g.enrol)
	route(m, api.Unlock, g.cli, g.unlock)
	route(m, api.LoginCode, g.cli, g.loginCode)
	route(m, api.Login, g.anyone, g.login)
	route(m, api.Logout, g.owner, g.logout)
	m.HandleFunc("POST /api/{service}/{name}", guard(g.owner, g.relay))

	sameOrigin := http.NewCrossOriginProtection()
	sameOrigin.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, ipc.Errorf(ipc.Forbidden, "only the app's own page may make calls"))
	}))
	g.routes = sameOrigin.Handler(m)

	var err error
	g.throwAway, err = newCertificate(api.LockedName)
	return g, err
}

// headers go on every reply. They leave the page nothing but its own files and calls.
var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; font-src 'self'; " +
		"connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Permissions-Policy":           "camera=(), geolocation=(), microphone=(), payment=(), usb=()",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"X-DNS-Prefetch-Control":       "off",
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range headers {
		w.Header().Set(name, value)
	}
	if !ownHost(r) {
		refuse(w, ipc.Errorf(ipc.Forbidden, "the app does not answer under this name: use the link that `bailey open` prints"))
		return
	}
	g.routes.ServeHTTP(w, r)
}

// ownHost turns away a page whose name was rebound to the owner's loopback, and
// a job that comes back in through the computer that runs the VM.
func ownHost(r *http.Request) bool {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if r.TLS != nil {
		return strings.TrimSuffix(host, ".") != machine.HostName
	}
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// callName leaves no character that a second parse of the URL would read differently.
var callName = regexp.MustCompile(`^[a-z][a-zA-Z0-9._-]{0,63}$`)

// relay passes on the body and nothing else. Each service's own table decides what the owner may call.
func (g *Gateway) relay(w http.ResponseWriter, r *http.Request) {
	e := ipc.Endpoint{Service: r.PathValue("service"), Name: r.PathValue("name")}
	service := machine.Named(e.Service)
	if service == nil || service == machine.Gateway || !callName.MatchString(e.Name) || strings.HasPrefix(e.Name, api.UnlockPrefix) {
		refuse(w, ipc.Errorf(ipc.Forbidden, "%q is not a call that you may make", r.URL.Path))
		return
	}
	if err := g.unlocked(r); err != nil {
		refuse(w, err)
		return
	}
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 needs none
	resp, err := g.Services.Post(r.Context(), e, r.Body) //nolint:bodyclose // Relay closes it
	if err != nil {
		refuse(w, err)
		return
	}
	ipc.Relay(w, resp)
}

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
