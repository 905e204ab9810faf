package image

import (
	"errors"
	"io"
	"os"

	"bailey/packages/esp"
	"bailey/packages/partitions"
)

// Where the partitions are, in bytes.
const (
	ESPStart    = esp.Start
	KeysStart   = partitions.KeysStart
	VolumeStart = partitions.VolumeStart
)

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
	return Install(f, size, uki)
}

// Install writes the partition table and the boot partition of a disk of that size.
func Install(d partitions.Disk, size int64, uki []byte) error {
	if err := partitions.Write(d, size); err != nil {
		return err
	}
	return errors.Join(esp.Format(io.NewOffsetWriter(d, ESPStart), uki), d.Sync())
}
