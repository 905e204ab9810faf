package push

import (
	"net"

	"bailey/packages/ipc"
	"bailey/packages/tunnel"
)

// Main runs the connector.
func Main(l net.Listener) error {
	local := ipc.Local()
	return ipc.Serve(l, New(local, tunnel.Client(local).Transport))
}
