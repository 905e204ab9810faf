// Package sectors keeps small records at fixed places of a disk. A write
// survives a power cut whole or not at all, and leaves nothing of the record
// that it replaces.
//
// A record is stored twice. A copy is "BAILEYKS", the version and the length
// (32 bits each, little-endian), the data, zeros, and a SHA-256 of all that.
package sectors

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	magic    = "BAILEYKS"
	version  = 1
	copySize = 16 << 10
	headSize = len(magic) + 4 + 4
	sumAt    = copySize - sha256.Size

	// MaxData is the most that a record holds.
	MaxData = sumAt - headSize
	// Size is how much of the disk the records take.
	Size = 2 * copySize * int64(records)
)

// A Record is a place on the disk.
type Record int64

// The records.
const (
	Header  Record = iota // the wrapped volume key
	Keyring               // the data keys
	Notice                // how to tell the owner that the machine is locked
	records
)

// A Disk is the device, or a file of at least Size bytes. A new one is all zeros.
type Disk interface {
	io.ReaderAt
	io.WriterAt
	Sync() error
}

// Why a record cannot be read.
var (
	ErrDamaged = errors.New("the disk's key sectors are damaged, and nothing was changed: put back a copy of the disk")
	ErrNewer   = errors.New("the disk's key sectors were written by a newer Bailey: boot that release")
)

// Read returns the record, or nil if it was never written. It finishes or
// undoes a write that was cut, and mends a damaged copy.
func (r Record) Read(d Disk) ([]byte, error) {
	both := make([]byte, 2*copySize)
	if _, err := d.ReadAt(both, r.offset(0)); err != nil {
		return nil, fmt.Errorf("read the key sectors: %w", err)
	}
	copies := [2][]byte{both[:copySize], both[copySize:]}
	for i, c := range copies { // the first is never the older one
		data, err := decode(c)
		if errors.Is(err, ErrDamaged) {
			continue
		}
		if err == nil && !bytes.Equal(copies[0], copies[1]) {
			err = r.put(d, 1-i, c)
		}
		return data, err
	}
	if bytes.Equal(copies[1], make([]byte, copySize)) {
		return nil, nil // the first write never got as far as the second copy
	}
	return nil, ErrDamaged
}

// Write replaces the record. After a restart or a failed Write, Read comes
// first: only then is the second copy sure to be whole.
func (r Record) Write(d Disk, data []byte) error {
	if len(data) > MaxData {
		return fmt.Errorf("the key sectors hold %d bytes, not %d", MaxData, len(data))
	}
	c := encode(data)
	if err := r.put(d, 0, c); err != nil {
		return err
	}
	return r.put(d, 1, c)
}

func (r Record) offset(i int) int64 { return (2*int64(r) + int64(i)) * copySize }

func (r Record) put(d Disk, i int, c []byte) error {
	_, err := d.WriteAt(c, r.offset(i))
	if err == nil {
		err = d.Sync()
	}
	if err != nil {
		return fmt.Errorf("write the key sectors: %w", err)
	}
	return nil
}

func encode(data []byte) []byte {
	c := append(make([]byte, 0, copySize), magic...)
	c = binary.LittleEndian.AppendUint32(c, version)
	c = binary.LittleEndian.AppendUint32(c, uint32(len(data)))
	c = append(c, data...)[:sumAt]
	sum := sha256.Sum256(c)
	return append(c, sum[:]...)
}

func decode(c []byte) ([]byte, error) {
	sum := sha256.Sum256(c[:sumAt])
	length := binary.LittleEndian.Uint32(c[len(magic)+4:])
	switch {
	case !bytes.HasPrefix(c, []byte(magic)) || !bytes.Equal(sum[:], c[sumAt:]):
		return nil, ErrDamaged
	case binary.LittleEndian.Uint32(c[len(magic):]) > version:
		return nil, ErrNewer
	case length > uint32(MaxData):
		return nil, ErrDamaged
	}
	return c[headSize:][:length], nil
}
