// Package partitions writes the disk's partition table, for the image builder
// and for the supervisor, which makes the volume fill a larger disk.
package partitions

import (
	"errors"
	"io"
	"strings"

	"github.com/diskfs/go-diskfs/backend"
	"github.com/diskfs/go-diskfs/partition/gpt"

	"bailey/packages/esp"
	"bailey/packages/machine"
)

// Where the partitions are, in bytes.
const (
	KeysStart   = esp.Start + esp.Size
	VolumeStart = KeysStart + 4<<20
)

// Sector is the size of the disk's logical sectors.
const Sector = 512

// An appliance needs a disk of MinGiB, and uses at most MaxGiB of a larger one.
const (
	MinGiB = 8
	MaxGiB = 4096
)

// VolumeEnd leaves a disk's last MiB to the second copy of the table.
func VolumeEnd(diskSize int64) int64 { return min(diskSize, MaxGiB<<30)&^(1<<20-1) - 1<<20 }

// A Disk is a whole one.
type Disk interface {
	io.WriterAt
	Sync() error
}

// Write gives a disk of that size its table. The second copy comes first, and
// all that varies in the first is in one block, so a power cut leaves a whole table.
func Write(d Disk, size int64) error {
	const entries = 32 * Sector
	e := &ends{first: make([]byte, 2*Sector+entries), second: make([]byte, entries+Sector)}
	e.secondAt = size - int64(len(e.second))
	if err := table(size).Write(e, size); err != nil {
		return err
	}
	if _, err := d.WriteAt(e.second, e.secondAt); err != nil {
		return err
	}
	if err := d.Sync(); err != nil {
		return err
	}
	_, err := d.WriteAt(e.first, 0)
	return errors.Join(err, d.Sync())
}

// ends collects the two copies, which package gpt writes piece by piece.
type ends struct {
	backend.File  // is not called
	first, second []byte
	secondAt      int64
}

func (e *ends) WriteAt(p []byte, at int64) (int, error) {
	if at >= e.secondAt {
		return copy(e.second[at-e.secondAt:], p), nil
	}
	return copy(e.first[at:], p), nil
}

func table(size int64) *gpt.Table {
	guid := strings.TrimSuffix(esp.GUID, "1") // each partition adds its index
	part := func(index int, name string, kind gpt.Type, start, end int64) *gpt.Partition {
		return &gpt.Partition{
			Index: index, Name: name, Type: kind, GUID: guid + string(rune('0'+index)),
			Start: uint64(start / Sector), End: uint64(end/Sector - 1),
		}
	}
	return &gpt.Table{
		LogicalSectorSize: Sector, PhysicalSectorSize: Sector, ProtectiveMBR: true, GUID: guid + "0",
		Partitions: []*gpt.Partition{
			part(1, machine.BootPartition, gpt.EFISystemPartition, esp.Start, KeysStart),
			part(2, machine.KeysPartition, gpt.LinuxFilesystem, KeysStart, VolumeStart),
			part(3, machine.VolumePartition, gpt.LinuxDMCrypt, VolumeStart, VolumeEnd(size)),
		},
	}
}
