// Package gateway is the owner's way in. It knows the CLI by its certificate
// and a browser by its token, and passes their calls on to the other services,
// which take them for the owner's.
package gateway

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"bailey/packages/api"
	"bailey/packages/gateway/web"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

// Config is what a gateway works with.
type Config struct {
	Owner    api.Owner
	StateDir string      // touched only when Unlocked
	Unlocked func() bool // never turns false again
	OnTrial  func() bool // see machine.OnTrial; nil means never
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
	m.HandleFunc("POST "+api.HookPath+"{secret}", guard(g.unlocked, g.hooks()))
	m.HandleFunc("GET /", guard(g.unlocked, web.Handler().ServeHTTP))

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
	if g.OnTrial != nil && g.OnTrial() && (r.Host != api.SessionHost || g.cli(r) != nil) {
		refuse(w, ipc.Errorf(api.CodeLocked, "the appliance is trying an update: wait a minute, or finish it with `bailey unlock`"))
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
