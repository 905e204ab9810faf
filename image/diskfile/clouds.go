package diskfile

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// tarball writes what Compute Engine imports: disk.raw, in GNU tar's format, under gzip.
func (d *Disk) tarball(w io.Writer) error {
	z := gzip.NewWriter(w)
	t := tar.NewWriter(z)
	if err := t.WriteHeader(&tar.Header{Name: "disk.raw", Size: d.size, Mode: 0o644, ModTime: time.Unix(0, 0), Format: tar.FormatGNU}); err != nil {
		return err
	}
	return errors.Join(d.raw(t), t.Close(), z.Close())
}

// vhd writes what Azure imports: a fixed Virtual Hard Disk, which is the raw disk and a footer.
func (d *Disk) vhd(w io.Writer) error {
	footer := make([]byte, sector)
	copy(footer, "conectix\x00\x00\x00\x02\x00\x01\x00\x00") // no features; version 1.0
	be.PutUint64(footer[16:], 1<<64-1)                       // no further header
	copy(footer[28:], "bail\x00\x01\x00\x00Wi2k")            // who made it, in which version and where
	be.PutUint64(footer[40:], uint64(d.size))
	be.PutUint64(footer[48:], uint64(d.size))
	copy(footer[56:], "\xff\xff\x10\xff") // the largest geometry, so that readers go by the size
	be.PutUint32(footer[60:], 2)          // fixed
	copy(footer[68:84], d.id())
	var sum uint32
	for _, b := range footer {
		sum += uint32(b)
	}
	be.PutUint32(footer[64:], ^sum)
	if err := d.raw(w); err != nil {
		return err
	}
	_, err := w.Write(footer)
	return err
}

const vmdkDescriptor = `# Disk DescriptorFile
version=1
CID=%x
parentCID=ffffffff
createType="streamOptimized"

RW %d SPARSE "disk.vmdk"

ddb.virtualHWVersion = "4"
ddb.adapterType = "lsilogic"
ddb.geometry.cylinders = "%d"
ddb.geometry.heads = "255"
ddb.geometry.sectors = "63"
`

// What follows a marker in a VMDK stream.
const (
	endOfStream = iota
	grainTable
	grainDirectory
	vmdkFooter
)

const grainsPerTable = 512

// vmdk writes what AWS imports: a stream-optimised VMDK. Each table follows its
// compressed grains, and a copy of the header at the end leads to their directory.
func (d *Disk) vmdk(w io.Writer) error {
	var s vmdkStream
	s.put(d.vmdkHeader(1<<64 - 1))
	s.put(fmt.Appendf(nil, vmdkDescriptor, d.id()[:4], d.size/sector, min(d.size/sector/255/63, 65535)))
	s.put(zeros[s.Len():])
	directory, table := make([]byte, (d.size/block+grainsPerTable-1)/grainsPerTable*4), make([]byte, 4*grainsPerTable)
	used, z := d.used(), zlib.NewWriter(nil)
	for i, n := range used {
		var packed bytes.Buffer
		z.Reset(&packed)
		_, err := z.Write(d.blocks[n])
		if err := errors.Join(err, z.Close()); err != nil {
			return err
		}
		grain := le.AppendUint32(le.AppendUint64(nil, uint64(n*block/sector)), uint32(packed.Len()))
		le.PutUint32(table[n%grainsPerTable*4:], s.put(append(grain, packed.Bytes()...)))
		if i+1 == len(used) || used[i+1]/grainsPerTable != n/grainsPerTable {
			le.PutUint32(directory[n/grainsPerTable*4:], s.putMarked(grainTable, table))
			clear(table)
		}
	}
	s.putMarked(vmdkFooter, d.vmdkHeader(uint64(s.putMarked(grainDirectory, directory))))
	s.putMarked(endOfStream, nil)
	_, err := s.WriteTo(w)
	return err
}

func (d *Disk) vmdkHeader(directoryAt uint64) []byte {
	h := make([]byte, sector)
	copy(h, "KDMV\x03\x00\x00\x00\x01\x00\x03\x00") // version 3; with markers, compression and a test of line ends
	le.PutUint64(h[12:], uint64(d.size/sector))
	le.PutUint64(h[20:], block/sector)
	le.PutUint64(h[28:], 1)  // where the descriptor is
	le.PutUint64(h[36:], 20) // and its room
	le.PutUint32(h[44:], grainsPerTable)
	le.PutUint64(h[56:], directoryAt)
	le.PutUint64(h[64:], block/sector) // where the grains start
	copy(h[73:], "\n \r\n\x01")        // that test, and deflate
	return h
}

type vmdkStream struct{ bytes.Buffer }

// put adds data as whole sectors, and returns the number of the first.
func (s *vmdkStream) put(data []byte) uint32 {
	at := s.Len() / sector
	s.Write(data)
	s.Write(zeros[:-s.Len()&(sector-1)])
	return uint32(at)
}

func (s *vmdkStream) putMarked(kind uint32, data []byte) uint32 {
	marker := le.AppendUint64(nil, uint64(len(data)+sector-1)/sector)
	s.put(le.AppendUint32(le.AppendUint32(marker, 0), kind))
	return s.put(data)
}
