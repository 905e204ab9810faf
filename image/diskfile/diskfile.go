// Package diskfile writes a mostly empty disk in the formats that hypervisors
// and clouds import. No file holds a time or a random number.
package diskfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/google/renameio/v2"
)

// block is qcow2's cluster and VMDK's grain.
const sector, block = 512, 64 << 10

var zeros [block]byte

// A Disk is in memory, and holds only the blocks that are not all zeros.
type Disk struct {
	size   int64
	blocks map[int64][]byte
}

// New returns a disk of zeros. Its size must be a whole number of MiB, up to 4 TiB.
func New(size int64) *Disk { return &Disk{size, map[int64][]byte{}} }

// WriteAt implements io.WriterAt.
func (d *Disk) WriteAt(p []byte, at int64) (int, error) {
	if at < 0 || at+int64(len(p)) > d.size {
		return 0, errors.New("a write is outside the disk")
	}
	for rest := p; len(rest) > 0; {
		b := d.blocks[at/block]
		if b == nil {
			b = make([]byte, block)
		}
		n := copy(b[at%block:], rest)
		if d.blocks[at/block] = b; bytes.Equal(b, zeros[:]) {
			delete(d.blocks, at/block)
		}
		rest, at = rest[n:], at+int64(n)
	}
	return len(p), nil
}

// Sync has nothing to do.
func (d *Disk) Sync() error { return nil }

// used lists the numbers of the blocks, in order.
func (d *Disk) used() []int64 { return slices.Sorted(maps.Keys(d.blocks)) }

// id is the same for disks with the same bytes, and differs between others.
func (d *Disk) id() []byte {
	h := sha256.New()
	for _, n := range d.used() {
		h.Write(be.AppendUint64(nil, uint64(n)))
		h.Write(d.blocks[n])
	}
	return h.Sum(nil)
}

func (d *Disk) raw(w io.Writer) error {
	for n := range d.size / block {
		b := d.blocks[n]
		if b == nil {
			b = zeros[:]
		}
		if _, err := w.Write(b); err != nil {
			return err
		}
	}
	return nil
}

// A Format is a kind of file.
type Format struct {
	Name   string `json:"format"`
	Suffix string `json:"-"`
	write  func(*Disk, io.Writer) error
}

// Formats are all that there are.
var Formats = []Format{
	{"raw", ".img", (*Disk).raw},
	{"qcow2", ".qcow2", (*Disk).qcow2},
	{"aws", ".vmdk", (*Disk).vmdk},
	{"google", ".tar.gz", (*Disk).tarball},
	{"azure", ".vhd", (*Disk).vhd},
}

// A File describes one that has been saved.
type File struct {
	Format
	DiskSize int64  `json:"disk_size"`
	Size     int64  `json:"size"`
	SHA256   string `json:"sha256"`
}

// Save writes a sparse file, which appears only when it is whole.
func (d *Disk) Save(path string, format Format) (File, error) {
	f, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o644))
	if err != nil {
		return File{}, err
	}
	defer f.Cleanup() //nolint:errcheck // it matters only after another error
	out, h := &sparse{file: f.File}, sha256.New()
	if err := errors.Join(format.write(d, io.MultiWriter(out, h)), f.Truncate(out.size)); err != nil {
		return File{}, err
	}
	return File{format, d.size, out.size, hex.EncodeToString(h.Sum(nil))}, f.CloseAtomicallyReplace()
}

// sparse leaves a hole for each block of zeros.
type sparse struct {
	file *os.File
	size int64
}

func (s *sparse) Write(p []byte) (n int, err error) {
	if n = len(p); !bytes.Equal(p, zeros[:]) {
		n, err = s.file.WriteAt(p, s.size)
	}
	s.size += int64(n)
	return n, err
}
