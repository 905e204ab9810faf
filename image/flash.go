package image

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/diskfs/go-diskfs/partition/gpt"

	"bailey/packages/esp"
	"bailey/packages/machine"
	"bailey/packages/partitions"
)

// A Drive is a real disk. While it is open, nothing can mount it.
type Drive struct {
	*os.File
	Size int64

	Blank  bool // it has only zeros at both ends, where partition tables and file systems leave their marks
	Bailey bool // it has Bailey's partitions and no other
}

// examine finds out what is on a drive.
func examine(f *os.File) (*Drive, error) {
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	if size < partitions.MinGiB<<30 {
		return nil, fmt.Errorf("%s has %d MiB: use a disk of at least %d GiB", f.Name(), size>>20, partitions.MinGiB)
	}
	zeros := make([]byte, 1<<20)
	_, first := comparer{f}.WriteAt(zeros, 0)
	_, last := comparer{f}.WriteAt(zeros, size-int64(len(zeros)))
	d := &Drive{File: f, Size: size, Blank: first == nil && last == nil}
	if table, err := gpt.Read(f, partitions.Sector, partitions.Sector); err == nil && !table.RecoveredFromBackup && len(table.Partitions) == 3 {
		last := table.Partitions[2]
		d.Bailey = last.Name == machine.VolumePartition && last.Start == VolumeStart/partitions.Sector &&
			int64(last.End)*partitions.Sector < partitions.VolumeEnd(size)
	}
	return d, nil
}

// Flash makes the drive start uki, and reads that back. Bailey's keys and
// volume stay unless erase is set; anything else is overwritten.
func (d *Drive) Flash(uki []byte, erase bool) error {
	if erase || !d.Bailey {
		for _, span := range [][2]int64{{KeysStart, VolumeStart + 1<<20}, {0, ESPStart}} {
			if _, err := d.WriteAt(make([]byte, span[1]-span[0]), span[0]); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(d.Sync(), Install(d, d.Size, uki), dropCache(d.File)); err != nil {
		return err
	}
	if err := esp.Format(comparer{io.NewSectionReader(d, ESPStart, esp.Size)}, uki); err != nil {
		return fmt.Errorf("%s does not give back what was written (%w): use another disk", d.Name(), err)
	}
	return nil
}

// A comparer fails a write of anything but what is there already.
type comparer struct{ io.ReaderAt }

func (c comparer) WriteAt(want []byte, at int64) (int, error) {
	got := make([]byte, len(want))
	n, err := c.ReadAt(got, at)
	if err == nil && !bytes.Equal(got, want) {
		err = errors.New("the bytes differ")
	}
	return n, err
}
