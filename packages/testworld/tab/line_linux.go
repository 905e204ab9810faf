package tab

import (
	"io"
	"net"
	"sync"
	"testing"
)

// A Line leads to the appliance, and can go down.
type Line struct {
	net.Listener
	mu    sync.Mutex
	conns []net.Conn
	down  bool
}

// NewLine listens on loopback, and leads to HOST:PORT.
func NewLine(t testing.TB, to string) *Line {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	l := &Line{Listener: listener}
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			l.join(near, to)
		}
	}()
	return l
}

func (l *Line) join(near net.Conn, to string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down {
		near.Close()
		return
	}
	far, err := net.Dial("tcp", to)
	if err != nil {
		near.Close()
		return
	}
	l.conns = append(l.conns, near)
	pass := func(dst, src net.Conn) {
		_, _ = io.Copy(dst, src) // it ends when the line is cut
		dst.Close()
	}
	go pass(near, far)
	go pass(far, near)
}

// SetDown cuts every connection, and with down refuses new ones.
func (l *Line) SetDown(down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = down
	for _, conn := range l.conns {
		conn.Close()
	}
}
