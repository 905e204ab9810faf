package ipc

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"bailey/packages/machine"
)

// Inherited returns the listener that the launcher made for this service.
func Inherited() (net.Listener, error) {
	fd, err := strconv.Atoi(os.Getenv(machine.ListenerVariable))
	if err != nil {
		return nil, errors.New("a service must be started by the launcher")
	}
	f := os.NewFile(uintptr(fd), "listener")
	defer f.Close()
	return net.FileListener(f)
}

// Serve answers calls on a Unix listener. The kernel says who is calling.
func Serve(l net.Listener, h http.Handler) error {
	server := &http.Server{
		Handler:           h,
		ReadHeaderTimeout: time.Minute,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return WithCaller(ctx, Peer(conn))
		},
	}
	return server.Serve(l)
}

// Peer returns the service at the other end of a Unix connection, or nil.
func Peer(conn net.Conn) *machine.Service {
	uc, ok := conn.(*net.UnixConn)
	if !ok {
		return nil
	}
	raw, err := uc.SyscallConn()
	if err != nil {
		return nil
	}
	var cred *unix.Ucred
	if raw.Control(func(fd uintptr) { cred, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) }) != nil || err != nil {
		return nil
	}
	return machine.WithUID(int(cred.Uid))
}
