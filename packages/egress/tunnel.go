package egress

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/machine"
	"bailey/packages/tunnel"
)

// tunnel joins a service to the host that the owner gave it. Giving it counts
// as naming it, so its address may be private. The tunnel ends when the owner takes the host away.
func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	caller := ipc.Caller(r.Context())
	target, err := action.ParseTarget(r.Header.Get(tunnel.TargetHeader), 443)
	if err != nil || !p.mayTunnel(r.Context(), caller, target) {
		ipc.WriteError(w, http.StatusForbidden, ipc.Errorf(api.CodeRefused, "the %s service may not reach %s", caller.Name, target))
		return
	}
	server, err := p.connect(r.Context(), target, true)
	if err != nil {
		ipc.WriteError(w, http.StatusBadGateway, err)
		return
	}
	defer server.Close()
	service, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		ipc.WriteError(w, http.StatusInternalServerError, err)
		return
	}
	defer service.Close()
	if caller.Connector {
		open, end := context.WithCancel(context.WithoutCancel(r.Context()))
		defer end()
		go func() {
			p.ConnectorWithdrawn(open, caller, target)
			server.Close()
			service.Close()
		}()
	}
	site, _ := p.Gate.Site(target)
	fmt.Fprintf(service, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n%s: %s\r\n\r\n",
		tunnel.Protocol, tunnel.CAHeader, base64.StdEncoding.EncodeToString([]byte(site.CA)))
	go func() {
		_, _ = io.Copy(server, buffered.Reader) // either end sees a failure as a closed connection
		server.Close()
	}()
	_, _ = io.Copy(service, server)
}

func (p *Proxy) mayTunnel(ctx context.Context, caller *machine.Service, t action.Target) bool {
	if caller == machine.Vault {
		known, err := p.secrets.current(ctx)
		return err == nil && known.tokenTargets[t]
	}
	return caller.Connector && p.ConnectorTarget(caller, t)
}
