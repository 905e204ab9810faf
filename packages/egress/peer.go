package egress

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A peer is a buffered connection to a job or a server.
type peer struct {
	net.Conn // the wire, or TLS over it
	wire     *wire
	budget   int // what may still be read of a head; negative outside one
	in       *bufio.Reader
	out      *bufio.Writer
}

func newPeer(conn net.Conn) *peer {
	w := &wire{Conn: conn}
	return (&peer{wire: w}).over(w)
}

// over returns a peer that speaks conn on p's wire.
func (p *peer) over(conn net.Conn) *peer {
	next := &peer{Conn: conn, wire: p.wire, budget: -1, out: bufio.NewWriter(conn)}
	next.in = bufio.NewReader(readerFunc(next.fill))
	return next
}

// lineCost is charged for each line of a head, as in HTTP/2: once parsed, a
// short line takes far more memory than its bytes.
const lineCost = 32

func (p *peer) fill(b []byte) (int, error) {
	if p.budget == 0 {
		return 0, errLongHead
	}
	n, err := p.Conn.Read(b)
	if p.budget > 0 {
		p.budget = max(p.budget-n-lineCost*bytes.Count(b[:n], []byte{'\n'}), 0)
	}
	return n, err
}

func (p *peer) Read(b []byte) (int, error) { return p.in.Read(b) }

var errLongHead = errors.New("the headers are too long")

// readHead lets parse read about budget bytes.
func readHead[T any](p *peer, budget int, parse func(*bufio.Reader) (T, error)) (T, error) {
	p.budget = budget
	head, err := parse(p.in)
	if err != nil && p.budget == 0 {
		err = errLongHead
	}
	p.budget = -1
	return head, err
}

// flush sends all that was written to out.
func (p *peer) flush() error {
	if err := p.out.Flush(); err != nil {
		return err
	}
	return p.wire.flush()
}

// closeWrite says that nothing more will be sent.
func (p *peer) closeWrite() {
	for _, conn := range []net.Conn{p.Conn, p.wire.Conn} {
		if half, ok := conn.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite() // then the other end is gone
		}
	}
}

// linger lets a job that is still sending read its reply, which closing at once would discard.
func (p *peer) linger() {
	p.closeWrite()
	if p.SetReadDeadline(time.Now().Add(2*time.Second)) == nil {
		_, _ = io.Copy(io.Discard, p.wire.Conn) // ends either way
	}
}

// abort closes the connection so that it cannot be taken for a clean end.
func (p *peer) abort() {
	if tcp, ok := p.wire.Conn.(interface{ SetLinger(int) error }); ok {
		_ = tcp.SetLinger(0) // it may be closed already
	}
	p.wire.Close()
}

// shows reports whether the socket has one of the events of poll(2), or has failed.
func (p *peer) shows(events int16) bool {
	conn, ok := p.wire.Conn.(syscall.Conn)
	if !ok {
		return false
	}
	fds := []unix.PollFd{{Events: events}}
	raw, err := conn.SyscallConn()
	return err != nil || raw.Control(func(fd uintptr) {
		fds[0].Fd = int32(fd)
		_, _ = unix.Poll(fds, 0) // a failure shows no event, and the caller looks again
	}) != nil || fds[0].Revents != 0
}

// watch hangs c up soon after the job does, even while nothing reads from it.
// Looking now and then costs a request nothing, unlike a goroutine that reads ahead.
func (c *client) watch(ctx context.Context) {
	time.AfterFunc(250*time.Millisecond, func() {
		if ctx.Err() != nil || c.shows(unix.POLLRDHUP) {
			c.hangUp()
		} else {
			c.watch(ctx)
		}
	})
}

// A wire is a socket below TLS. TLS makes a system call for each 16 KiB; for a
// long reply, batch turns those into few.
type wire struct {
	net.Conn
	beforeWait func()        // called before a read that may block
	reads      *bufio.Reader // both belong to the goroutine that reads

	mu     sync.Mutex // TLS also writes while it reads
	writes *bufio.Writer
}

func (w *wire) Read(p []byte) (int, error) {
	if w.beforeWait != nil && (w.reads == nil || w.reads.Buffered() == 0) {
		w.beforeWait()
	}
	if w.reads != nil {
		return w.reads.Read(p)
	}
	return w.Conn.Read(p)
}

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.writes != nil {
		return w.writes.Write(p)
	}
	return w.Conn.Write(p)
}

func (w *wire) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.writes == nil {
		return nil
	}
	return w.writes.Flush()
}

func (w *wire) setWrites(writes *bufio.Writer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes = writes
}

const batchSize = 256 << 10

var batchBuffers = sync.Pool{New: func() any {
	return bufio.NewReadWriter(bufio.NewReaderSize(nil, batchSize), bufio.NewWriterSize(nil, batchSize))
}}

// batch buffers what is read from one wire and written to the other, until stop.
func batch(from, to *wire) (stop func()) {
	buffers, _ := batchBuffers.Get().(*bufio.ReadWriter)
	buffers.Reader.Reset(from.Conn)
	buffers.Writer.Reset(to.Conn)
	from.reads = buffers.Reader
	to.setWrites(buffers.Writer)
	return func() {
		if to.flush() != nil {
			to.Close()
		}
		if from.reads.Buffered() > 0 { // more than the reply: the connection is out of step
			from.Close()
		}
		from.reads = nil
		to.setWrites(nil)
		batchBuffers.Put(buffers)
	}
}

const pieceSize = 32 << 10

var pieces = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// pour copies from to w, a piece at a time.
func pour(w io.Writer, from io.Reader) (int64, error) {
	piece, _ := pieces.Get().(*[pieceSize]byte)
	defer pieces.Put(piece)
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{from}, piece[:])
}
