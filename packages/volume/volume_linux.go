// Package volume opens the encrypted part of the disk, and keeps the areas and
// the homes on it. Each of those is a file system of its own, because the
// labeller tells them apart by their devices.
package volume

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"bailey/packages/machine"
	"bailey/packages/volume/ext4"
)

// The volume's label carries the version of its layout.
const labelPrefix, label = "bailey-", labelPrefix + "1"

// ErrDamaged is why a volume does not open, when nothing more can be said.
var ErrDamaged = errors.New("the volume does not open: it is damaged, or the key is not its own. It has not been formatted. " +
	`Keep a copy of the disk, and see "A damaged volume" in docs/running.md`)

// A Volume is open and mounted.
type Volume struct {
	root string // put before every path of package machine; empty but in tests
	size int64

	mu    sync.Mutex      // held while an area or a home is mounted or replaced
	homes map[string]bool // those that are mounted
}

// Open decrypts a partition, and mounts it and the areas. It formats only if
// it is told that it may and finds no file system under this key.
func Open(partition string, key []byte, format bool) (*Volume, error) {
	device, err := mapCrypt(partition, key)
	if err != nil {
		return nil, err
	}
	v, err := mount(device, "", format, true)
	if err != nil {
		return nil, errors.Join(err, unmap(cryptName))
	}
	return v, nil
}

// Try is Open for a release on trial: no write reaches the partition. The
// machine must restart afterwards, also if it fails.
func Try(partition string, key []byte) (*Volume, error) {
	device, err := mapCrypt(partition, key)
	if err == nil {
		device, err = mapTrial(device)
	}
	if err != nil {
		return nil, err
	}
	return mount(device, "", false, true)
}

// Mount is Open for tests outside the appliance. It does not decrypt, nor mark the
// images for the journal, which takes CAP_SYS_RESOURCE.
func Mount(device string, format bool) (*Volume, error) { return mount(device, "", format, false) }

func mount(device, root string, format, journal bool) (*Volume, error) {
	size, err := sizeOf(device)
	if err != nil {
		return nil, err
	}
	if err := checkOrFormat(device, size, format); err != nil {
		return nil, err
	}
	v := &Volume{root: root, size: size, homes: map[string]bool{}}
	// With delayed allocation, ext4 ignores the mark of journalImages.
	if err := mountExt4(device, v.path(machine.Perm), unix.MS_NOEXEC, "nodelalloc"); err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	if err := v.mountAreas(journal); err != nil {
		return nil, errors.Join(err, v.unmountAll())
	}
	return v, nil
}

func checkOrFormat(device string, size int64, format bool) error {
	f, err := os.OpenFile(device, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	switch found, made, err := ext4.Probe(f); {
	case err != nil || found == label:
		return err
	case strings.HasPrefix(found, labelPrefix):
		return errors.New("the volume is from a newer release of Bailey: start that release again")
	case made == 0 && format:
		return ext4.Format(f, size, label)
	}
	return ErrDamaged
}

// mountExt4 mounts a device, and grows its file system if the device has grown.
func mountExt4(device, dir string, flags uintptr, option string) error {
	// Without noinit_itable the kernel would fill every inode table, sparse or not.
	if err := unix.Mount(device, dir, "ext4", flags|unix.MS_NODEV|unix.MS_NOSUID|unix.MS_NOATIME, "noinit_itable,nodiscard,"+option); err != nil {
		return fmt.Errorf("mount %s: %w", dir, err)
	}
	if err := grow(device, dir); err != nil {
		log.Printf("%s keeps its size: %v", dir, err) // no reason to keep the owner from their data
	}
	return nil
}

func grow(device, dir string) error {
	const resizeFS = 0x40086610 // EXT4_IOC_RESIZE_FS
	f, err := os.Open(device)
	if err != nil {
		return err
	}
	defer f.Close()
	_, size, err1 := ext4.Probe(f)
	room, err2 := f.Seek(0, io.SeekEnd)
	if err := errors.Join(err1, err2); err != nil || wholeGroups(room) <= size {
		return err
	}
	blocks := wholeGroups(room) / ext4.BlockSize
	return ioctl(dir, resizeFS, unsafe.Pointer(&blocks))
}

func wholeGroups(size int64) int64 { return size / ext4.GroupSize * ext4.GroupSize }

func sizeOf(device string) (int64, error) {
	f, err := os.Open(device)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.Seek(0, io.SeekEnd)
}

func (v *Volume) path(name string) string { return filepath.Join(v.root, name) }

// Seal brings the disk to a clean state for the power to go off, whoever still
// has the volume mounted. Every later write to it blocks.
func (v *Volume) Seal() error {
	const freezeFS = 0xc0045877 // FIFREEZE
	v.mu.Lock()
	defer v.mu.Unlock()
	var errs []error
	for _, dir := range v.mounted() {
		if err := ioctl(dir, freezeFS, nil); err != nil {
			errs = append(errs, fmt.Errorf("flush %s: %w", dir, err))
		}
	}
	return errors.Join(errs...)
}

// mounted lists the file systems on the disk, each before the one that holds it.
func (v *Volume) mounted() (dirs []string) {
	for name := range v.homes {
		dirs = append(dirs, v.home(name).dir)
	}
	for _, a := range v.areas() {
		dirs = append(dirs, a.dir)
	}
	return append(dirs, v.path(machine.Perm))
}

func (v *Volume) unmountAll() error {
	errs := []error{unmount(v.path(machine.MemoryDir))}
	for _, dir := range v.mounted() {
		errs = append(errs, unmount(dir))
	}
	return errors.Join(errs...)
}

// unmount detaches what is mounted on dir, if anything is.
func unmount(dir string) error {
	err := unix.Unmount(dir, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
	if err == nil || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT) {
		return nil
	}
	return fmt.Errorf("unmount %s: %w", dir, err)
}
