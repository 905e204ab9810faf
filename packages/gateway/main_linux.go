package gateway

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"

	"bailey/packages/api"
	"bailey/packages/gateway/notice"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

// Main runs the gateway. No service may call it.
func Main(l net.Listener) error {
	owner, err := api.ReadOwner(machine.OwnerFile)
	if err != nil {
		return err
	}
	local := ipc.Local()
	g, err := New(Config{Owner: owner, StateDir: machine.Gateway.StateDir(), Unlocked: machine.Unlocked, OnTrial: machine.OnTrial, Services: local, Web: ownWay(local)})
	if err != nil {
		return err
	}
	failed := make(chan error)
	listen := func(port int, serve func(net.Listener) error) {
		l, err := net.Listen("tcp", fmt.Sprint(":", port))
		if err == nil {
			err = serve(l)
		}
		failed <- err
	}
	go listen(machine.TLSPort, g.ServeTLS)
	if _, err := os.Stat(machine.LocalFile); err == nil {
		go listen(machine.LocalPort, g.Serve)
	}
	go func() { failed <- ipc.Serve(l, ipc.NewMux()) }()
	go func() {
		err := machine.WaitUnlocked()
		if err == nil {
			err = g.Deliver(context.Background())
		}
		if err != nil { // the gateway stays up, to say so to the owner
			log.Print("nothing goes to the owner's phone: ", err)
		}
	}()
	go func() {
		s := notice.Sender{Services: local, Unlocked: machine.Unlocked, Web: notice.PublicWeb(), SentMark: machine.Gateway.Dir() + "/notice-sent", Wait: notice.Grace}
		if err := s.Run(context.Background()); err != nil {
			log.Print("tell the owner that the machine is locked: ", err)
		}
	}()
	return <-failed
}
