package image

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/diskfs/go-diskfs/partition/gpt"

	"bailey/packages/esp"
	"bailey/packages/machine"
)

// Where the partitions are, in bytes. The volume takes the rest of the disk
// but its last MiB, which holds the second copy of the partition table.
const (
	ESPStart    = esp.Start
	KeysStart   = ESPStart + esp.Size
	VolumeStart = KeysStart + 4<<20
)

const sector = 512

// WriteDisk makes the sparse disk at path start uki. On a disk that exists it
// leaves the keys and the volume as they are, and never shrinks it. The
// machine must be off.
func WriteDisk(path string, uki []byte, gib int64) error {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	size := max(gib<<30, info.Size())
	if err := f.Truncate(size); err != nil {
		return err
	}
	if err := partitions(size).Write(f, size); err != nil {
		return err
	}
	return errors.Join(esp.Format(io.NewOffsetWriter(f, ESPStart), uki), f.Sync())
}

func partitions(size int64) *gpt.Table {
	guid := strings.TrimSuffix(esp.GUID, "1") // each partition adds its index
	part := func(index int, name string, kind gpt.Type, start, end int64) *gpt.Partition {
		return &gpt.Partition{
			Index: index, Name: name, Type: kind, GUID: guid + string(rune('0'+index)),
			Start: uint64(start / sector), End: uint64(end/sector - 1),
		}
	}
	return &gpt.Table{
		LogicalSectorSize: sector, PhysicalSectorSize: sector, ProtectiveMBR: true, GUID: guid + "0",
		Partitions: []*gpt.Partition{
			part(1, machine.BootPartition, gpt.EFISystemPartition, ESPStart, KeysStart),
			part(2, machine.KeysPartition, gpt.LinuxFilesystem, KeysStart, VolumeStart),
			part(3, machine.VolumePartition, gpt.LinuxDMCrypt, VolumeStart, size-1<<20),
		},
	}
}
