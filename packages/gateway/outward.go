package gateway

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"time"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/tunnel"
)

// ownWay returns the client for the ACME authority and for the check of an
// address, which the owner alone names. It trusts the CA that was given with a site.
func ownWay(services *ipc.Client) *http.Client {
	return &http.Client{Transport: &http.Transport{
		IdleConnTimeout: time.Minute,
		DialTLSContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
			target, err := action.OwnerTarget(addr)
			if err != nil {
				return nil, err
			}
			sites, err := api.Sites.Do(ctx, services, ipc.None{})
			if err != nil {
				return nil, err
			}
			site := action.Site{Target: target}
			if i := slices.IndexFunc(sites, func(s action.Site) bool { return s.Target == target }); i >= 0 {
				site = sites[i]
			}
			dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: 30 * time.Second}, Config: tunnel.TLSConfig(site, nil)}
			return dialer.DialContext(ctx, network, target.String())
		},
	}}
}
