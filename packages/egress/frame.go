package egress

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// WebSocket opcodes (RFC 6455).
const (
	opContinue = 0
	opText     = 1
	opBinary   = 2
	opClose    = 8
	opPong     = 10
)

const (
	maxFrame        = 64 << 10 // a longer frame is passed on as several
	maxControlFrame = 125
)

// A frame is a WebSocket frame, unmasked.
type frame struct {
	op   byte
	last bool // of its message
	data []byte
}

func (f frame) control() bool { return f.op >= opClose }

// A frameReader reads frames of at most maxFrame bytes.
type frameReader struct {
	in     io.Reader
	buf    []byte
	head   frame  // of the frame being read
	left   uint64 // of its data
	mask   [4]byte
	masked bool
}

var errBadFrame = errors.New("a WebSocket frame is not well-formed")

// next returns a frame that is valid until the next call.
func (r *frameReader) next() (frame, error) {
	if r.left == 0 {
		if err := r.readHead(); err != nil {
			return frame{}, err
		}
	}
	size := int(min(r.left, maxFrame))
	if size > len(r.buf) {
		r.buf = make([]byte, size)
	}
	r.left -= uint64(size)
	f := frame{r.head.op, r.head.last && r.left == 0, r.buf[:size]}
	r.head.op = opContinue
	if _, err := io.ReadFull(r.in, f.data); err != nil {
		return frame{}, errBadFrame
	}
	if r.masked {
		applyMask(f.data, r.mask) // maxFrame is a multiple of the mask's length
	}
	return f, nil
}

func (r *frameReader) readHead() error {
	var start [2]byte
	if _, err := io.ReadFull(r.in, start[:]); err != nil {
		return err
	}
	r.head, r.masked, r.left = frame{op: start[0] & 0x0f, last: start[0]&0x80 != 0}, start[1]&0x80 != 0, uint64(start[1]&0x7f)
	var err error
	if r.left > maxControlFrame {
		var length [8]byte
		if r.left == 126 {
			_, err = io.ReadFull(r.in, length[6:])
		} else {
			_, err = io.ReadFull(r.in, length[:])
		}
		r.left = binary.BigEndian.Uint64(length[:])
	}
	if err == nil && r.masked {
		_, err = io.ReadFull(r.in, r.mask[:])
	}
	extended, unknown := start[0]&0x70 != 0, r.head.op > opPong || r.head.op > opBinary && !r.head.control()
	if err != nil || extended || unknown || r.head.control() && (r.left > maxControlFrame || !r.head.last) {
		return errBadFrame
	}
	return nil
}

// writeFrame writes f, with a mask of its own if masked: the job's could carry data.
func writeFrame(w io.Writer, f frame, masked bool) error {
	b := append(make([]byte, 0, 14+len(f.data)), f.op, 0)
	if f.last {
		b[0] |= 0x80
	}
	switch size := len(f.data); {
	case size <= maxControlFrame:
		b[1] = byte(size)
	case size <= math.MaxUint16:
		b[1] = 126
		b = binary.BigEndian.AppendUint16(b, uint16(size))
	default:
		b[1] = 127
		b = binary.BigEndian.AppendUint64(b, uint64(size))
	}
	var mask [4]byte
	if masked {
		rand.Read(mask[:])
		b[1] |= 0x80
		b = append(b, mask[:]...)
	}
	if b = append(b, f.data...); masked {
		applyMask(b[len(b)-len(f.data):], mask)
	}
	_, err := w.Write(b)
	return err
}

func applyMask(data []byte, mask [4]byte) {
	for i := range data {
		data[i] ^= mask[i%4]
	}
}
