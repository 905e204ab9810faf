package job

import (
	"context"
	"errors"
	"net"
	"os"

	"bailey/packages/label"
	"bailey/packages/packet"
)

// Network is all that a job can reach: the two ends that Sentinel holds.
type Network struct {
	TCP net.Listener   // a connection's LocalAddr is the address that the job dialled
	DNS net.PacketConn // bound to Resolver
}

// Feed tells Sentinel of every job, those that already run first. It calls
// serve in a new goroutine for each; when the job ends, serve's context ends
// and the network is closed. Jobs trust ca, a certificate as PEM.
func Feed(ctx context.Context, ca []byte, serve func(context.Context, Info, label.Entry, Network)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := dial(ctx)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, conn.Close)
	table, err := subscribe(conn, ca)
	if err != nil {
		return err
	}
	running := map[uint64]context.CancelFunc{}
	for {
		var reply Reply
		files, err := conn.Receive(&reply)
		if err != nil {
			return errors.Join(ErrCellGone, err)
		}
		if end := running[reply.Ended]; end != nil {
			end()
			delete(running, reply.Ended)
		}
		if reply.Started == nil {
			continue
		}
		network, err := openNetwork(files)
		if err != nil {
			return err
		}
		info := *reply.Started
		jobCtx, end := context.WithCancel(ctx)
		running[info.ID] = end
		context.AfterFunc(jobCtx, func() {
			network.TCP.Close()
			network.DNS.Close()
		})
		go serve(jobCtx, info, table.Entry(reply.Slot, info.ID), network)
	}
}

func subscribe(conn *packet.Conn, ca []byte) (*label.Table, error) {
	if err := conn.Send(Request{Feed: ca}); err != nil {
		return nil, err
	}
	var reply Reply
	files, err := conn.Receive(&reply)
	defer packet.CloseAll(files)
	if err != nil || len(files) != 1 {
		return nil, errors.Join(errors.New("the supervisor sent no label table: "+reply.Error), err)
	}
	return label.MapTable(files[0])
}

func openNetwork(files []*os.File) (n Network, err error) {
	defer packet.CloseAll(files)
	if len(files) != 2 {
		return n, errors.New("a job came without its network")
	}
	if n.TCP, err = net.FileListener(files[0]); err != nil {
		return n, err
	}
	n.DNS, err = net.FilePacketConn(files[1])
	return n, err
}
