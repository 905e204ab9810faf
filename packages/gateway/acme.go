package gateway

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"

	"bailey/packages/api"
	"bailey/packages/durable"
)

// certificates gets and renews those of the addresses that have an ACME
// directory. The authority checks a name on the TLS port itself (TLS-ALPN-01).
type certificates struct {
	dir       string
	web       *http.Client
	addresses *addresses

	mu       sync.Mutex
	managers map[string]*autocert.Manager // by host name
}

// manager returns nil for a name that has no authority.
func (c *certificates) manager(name string) *autocert.Manager {
	a, ok := c.addresses.find(func(a api.AppAddress) bool { return a.ACME != "" && strings.EqualFold(hostname(a.URL), name) })
	if !ok {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	name = hostname(a.URL)
	if m := c.managers[name]; m != nil && m.Client.DirectoryURL == a.ACME {
		return m
	}
	authority := sha256.Sum256([]byte(a.ACME))
	m := &autocert.Manager{
		Prompt: autocert.AcceptTOS, HostPolicy: autocert.HostWhitelist(name),
		Cache: durableCache{autocert.DirCache(filepath.Join(c.dir, fmt.Sprintf("%x", authority[:8])))},
	}
	// A manager cannot be stopped, so one that is no longer wanted loses its way out.
	m.Client = &acme.Client{DirectoryURL: a.ACME, UserAgent: "Bailey", HTTPClient: &http.Client{Transport: roundTrip(func(r *http.Request) (*http.Response, error) {
		if c.manager(name) != m {
			return nil, errors.New("the address was removed")
		}
		return c.web.Transport.RoundTrip(r)
	})}}
	c.managers[name] = m
	return m
}

// obtain returns once a has its certificate, if it wants one.
func (c *certificates) obtain(a api.AppAddress) error {
	name := hostname(a.URL)
	m := c.manager(name)
	if m == nil {
		return nil
	}
	_, err := m.GetCertificate(&tls.ClientHelloInfo{ServerName: name, CipherSuites: []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256}})
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.managers, name) // it would refuse the owner's next try for a minute
		return fmt.Errorf("no certificate was issued. %s must lead from the internet to this appliance's port 443: check its DNS record and the router (%w)", name, err)
	}
	return nil
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// A durableCache leaves no half-written key after a power cut.
type durableCache struct{ autocert.DirCache }

func (c durableCache) Put(_ context.Context, name string, data []byte) error {
	if err := os.MkdirAll(string(c.DirCache), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(string(c.DirCache), filepath.Base(name)), data)
}
