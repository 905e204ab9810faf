package diskfile

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
)

var be, le = binary.BigEndian, binary.LittleEndian

// qcow2 writes version 3 of QEMU's format. Its clusters are the header, the
// table of reference counts, the counts, the first-level table, and then each
// second-level table before its data.
func (d *Disk) qcow2(w io.Writer) error {
	const perTable, inUseOnce = block / 8, 1 << 63
	var file net.Buffers
	add := func(cluster []byte) (offset uint64) {
		file = append(file, cluster)
		return uint64(len(file)-1) * block
	}
	header, countTable, counts, first := make([]byte, block), make([]byte, block), make([]byte, block), make([]byte, block)
	add(header)
	countTableAt, countsAt, firstAt := add(countTable), add(counts), add(first)
	var second []byte
	for _, n := range d.used() {
		if entry := first[n/perTable*8:]; be.Uint64(entry) == 0 {
			second = make([]byte, block)
			be.PutUint64(entry, add(second)|inUseOnce)
		}
		be.PutUint64(second[n%perTable*8:], add(d.blocks[n])|inUseOnce)
	}
	if len(file) > block/2 {
		return errors.New("a qcow2 file may hold at most 2 GiB of data")
	}
	for i := range file {
		be.PutUint16(counts[2*i:], 1)
	}
	be.PutUint64(countTable, countsAt)

	copy(header, "QFI\xfb\x00\x00\x00\x03")
	be.PutUint32(header[20:], 16) // bits of a cluster's size
	be.PutUint64(header[24:], uint64(d.size))
	be.PutUint32(header[36:], uint32((d.size/block+perTable-1)/perTable))
	be.PutUint64(header[40:], firstAt)
	be.PutUint64(header[48:], countTableAt)
	be.PutUint32(header[56:], 1)    // clusters of that table
	be.PutUint32(header[96:], 4)    // a count has 2⁴ bits
	be.PutUint32(header[100:], 104) // the header's length
	_, err := file.WriteTo(w)
	return err
}
