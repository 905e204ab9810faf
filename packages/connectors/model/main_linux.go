package model

import (
	"net"

	"bailey/packages/ipc"
	"bailey/packages/machine"
	"bailey/packages/tunnel"
)

// Main runs the connector.
func Main(l net.Listener) error {
	local := ipc.Local()
	h, err := New(local, tunnel.Client(local).Transport, machine.Model.StateDir())
	if err != nil {
		return err
	}
	return ipc.Serve(l, h)
}
