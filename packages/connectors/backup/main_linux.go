package backup

import (
	"context"
	"net"

	"bailey/packages/ipc"
	"bailey/packages/machine"
	"bailey/packages/tunnel"
)

// Main runs the connector.
func Main(l net.Listener) error {
	local := ipc.Local()
	h, err := New(context.Background(), local, tunnel.Client(local), machine.Backup.StateDir())
	if err != nil {
		return err
	}
	return ipc.Serve(l, h)
}
