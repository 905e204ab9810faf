// Package packet sends JSON values with open files over Unix packet sockets.
package packet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// Limits of one packet.
const (
	MaxSize  = 192 << 10
	maxFiles = 16
)

// A Conn carries packets. Any goroutine may send; one at a time receives.
type Conn struct {
	conn *net.UnixConn
}

// New wraps a "unixpacket" connection.
func New(conn *net.UnixConn) *Conn { return &Conn{conn} }

// FromFile takes over f, one end of a Pair.
func FromFile(f *os.File) (*Conn, error) {
	defer f.Close()
	conn, err := net.FileConn(f)
	if err != nil {
		return nil, err
	}
	uc, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return nil, errors.New("not a Unix socket")
	}
	return New(uc), nil
}

// Pair returns a connection and its other end, for a child process.
func Pair() (*Conn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	conn, err := FromFile(os.NewFile(uintptr(fds[0]), "packets"))
	return conn, os.NewFile(uintptr(fds[1]), "packets"), err
}

// Send sends v and copies of files.
func (c *Conn) Send(v any, files ...*os.File) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	if len(data) > MaxSize {
		return fmt.Errorf("the command is over %d KiB: pass long text as input or in a file", MaxSize>>10)
	}
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, f := range files {
			raw, err := f.SyscallConn() // unlike Fd, this leaves the blocking mode alone
			if err == nil {
				err = raw.Control(func(fd uintptr) { fds[i] = int(fd) })
			}
			if err != nil {
				return err
			}
		}
		rights = unix.UnixRights(fds...)
	}
	_, _, err = c.conn.WriteMsgUnix(data, rights, nil)
	runtime.KeepAlive(files)
	return err
}

var buffers = sync.Pool{New: func() any { return new([MaxSize]byte) }}

// Receive reads a packet into v and returns the files that came with it.
func (c *Conn) Receive(v any) ([]*os.File, error) {
	buf := buffers.Get().(*[MaxSize]byte) //nolint:errcheck // the pool holds nothing else
	defer buffers.Put(buf)
	control := make([]byte, unix.CmsgSpace(4*maxFiles))
	n, controlLen, flags, _, err := c.conn.ReadMsgUnix(buf[:], control)
	if err != nil {
		return nil, err
	}
	files := parseRights(control[:controlLen])
	switch {
	case n == 0:
		err = io.EOF
	case flags&(unix.MSG_TRUNC|unix.MSG_CTRUNC) != 0:
		err = errors.New("a packet was too large")
	default:
		err = json.Unmarshal(buf[:n], v)
	}
	if err != nil {
		CloseAll(files)
		return nil, err
	}
	return files, nil
}

func parseRights(control []byte) (files []*os.File) {
	messages, _ := unix.ParseSocketControlMessage(control) // the kernel wrote them
	for i := range messages {
		fds, _ := unix.ParseUnixRights(&messages[i]) // other kinds carry no file
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	return files
}

// Close hangs up.
func (c *Conn) Close() { c.conn.Close() }

// CloseAll closes files.
func CloseAll(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}
