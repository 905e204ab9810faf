package image

import (
	"errors"
	"os"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/fat32"
	"github.com/diskfs/go-diskfs/partition/gpt"

	"bailey/packages/machine"
)

// Where the partitions are, in bytes. The volume takes the rest of the disk
// but its last MiB, which holds the second copy of the partition table.
const (
	ESPStart    = 1 << 20
	KeysStart   = ESPStart + 512<<20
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
	return errors.Join(writeESP(f, uki), f.Sync())
}

func partitions(size int64) *gpt.Table {
	const guid = "ba11e700-0000-4000-8000-00000000000"
	part := func(index int, name string, kind gpt.Type, start, end int64) *gpt.Partition {
		return &gpt.Partition{
			Index: index, Name: name, Type: kind, GUID: guid + string(rune('0'+index)),
			Start: uint64(start / sector), End: uint64(end/sector - 1),
		}
	}
	return &gpt.Table{
		LogicalSectorSize: sector, PhysicalSectorSize: sector, ProtectiveMBR: true, GUID: guid + "0",
		Partitions: []*gpt.Partition{
			part(1, "bailey-esp", gpt.EFISystemPartition, ESPStart, KeysStart),
			part(2, machine.KeysPartition, gpt.LinuxFilesystem, KeysStart, VolumeStart),
			part(3, machine.VolumePartition, gpt.LinuxDMCrypt, VolumeStart, size-1<<20),
		},
	}
}

func writeESP(disk *os.File, uki []byte) error {
	// The library takes its timestamps from here only. This is 1980, FAT's first day.
	if err := os.Setenv("SOURCE_DATE_EPOCH", "315532800"); err != nil {
		return err
	}
	esp, err := fat32.Create(file.New(disk, false), KeysStart-ESPStart, ESPStart, sector, "BAILEY", true)
	if err != nil {
		return err
	}
	if err := esp.Mkdir("/EFI/BOOT"); err != nil {
		return err
	}
	f, err := esp.OpenFile("/EFI/BOOT/BOOTX64.EFI", os.O_CREATE|os.O_RDWR)
	if err != nil {
		return err
	}
	_, err = f.Write(uki)
	return errors.Join(err, f.Close())
}
