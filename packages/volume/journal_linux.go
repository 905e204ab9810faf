package volume

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"bailey/packages/machine"
)

// ext4 writes a file's new blocks before it records whose they are. After a
// power cut between the two they count as free, and no shredding of the file
// reaches them. So the images' data goes through the volume's journal: a block
// then holds only what a file is known to own, and the journal can be wiped.

// journalImages marks the images, and their folders for new ones to inherit it.
func (v *Volume) journalImages() error {
	const journalData = 0x4000 // FS_JOURNAL_DATA_FL
	for _, path := range append(v.images(imageSuffix), v.path(areaImages), v.path(homeImages)) {
		var flags uint32
		err := ioctl(path, unix.FS_IOC_GETFLAGS, unsafe.Pointer(&flags))
		if flags |= journalData; err == nil {
			err = ioctl(path, unix.FS_IOC_SETFLAGS, unsafe.Pointer(&flags))
		}
		if err != nil {
			return fmt.Errorf("journal the data of %s: %w", path, err)
		}
	}
	return nil
}

const checkpointJournal = 0x4004662b // EXT4_IOC_CHECKPOINT

// settle puts what was written to f in f's own blocks. Syncing alone leaves it
// in the journal, from which deleting f would drop it.
func settle(f *os.File) error {
	return errors.Join(f.Sync(), unix.IoctlSetPointerInt(int(f.Fd()), checkpointJournal, 0))
}

// wipeJournal overwrites the volume's journal. It is on the disk when it returns.
func (v *Volume) wipeJournal() error {
	const zeroOut = 2 // EXT4_IOC_CHECKPOINT_FLAG_ZEROOUT
	perm, err := os.Open(v.path(machine.Perm))
	if err != nil {
		return err
	}
	defer perm.Close()
	if err := unix.IoctlSetPointerInt(int(perm.Fd()), checkpointJournal, zeroOut); err != nil {
		return fmt.Errorf("wipe the volume's journal: %w", err)
	}
	return unix.Syncfs(int(perm.Fd()))
}
