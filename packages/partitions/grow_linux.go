package partitions

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// DiskSize returns that of the disk which has this partition, named as in /sys/class/block.
func DiskSize(name string) (int64, error) { return sectors("/sys/class/block/" + name + "/../size") }

// Grow makes the volume's partition fill its disk. It
// goes by what the kernel found there, and changes no other layout than Write's.
func Grow(name string) error {
	dir, err := filepath.EvalSymlinks("/sys/class/block/" + name)
	if err != nil {
		return err
	}
	diskDir := filepath.Dir(dir)
	start, err1 := sectors(dir + "/start")
	size, err2 := sectors(dir + "/size")
	diskSize, err3 := DiskSize(name)
	if err := errors.Join(err1, err2, err3); err != nil || start+size >= VolumeEnd(diskSize) {
		return err
	}
	if all, _ := filepath.Glob(diskDir + "/*/partition"); len(all) != 3 || start != VolumeStart { // the pattern is well formed
		return errors.New("another program has changed the partition table")
	}
	disk, err := os.OpenFile("/dev/"+filepath.Base(diskDir), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer disk.Close()
	if err := Write(disk, diskSize); err != nil {
		return err
	}
	// The kernel reads no table anew while a partition is open, as the vault's are.
	part := unix.BlkpgPartition{Start: start, Length: VolumeEnd(diskSize) - start, Pno: 3}
	arg := unix.BlkpgIoctlArg{Op: unix.BLKPG_RESIZE_PARTITION, Datalen: int32(unsafe.Sizeof(part)), Data: (*byte)(unsafe.Pointer(&part))}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, disk.Fd(), unix.BLKPG, uintptr(unsafe.Pointer(&arg))); errno != 0 {
		return fmt.Errorf("resize %s: %w", name, errno)
	}
	return nil
}

// sectors reads a count of them, and returns it in bytes.
func sectors(file string) (int64, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return n * Sector, err
}
