package volume

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"bailey/packages/volume/ext4"
)

// KeySize is the size of the volume's key: two AES-256 keys, for XTS.
const KeySize = 64

const mappingName = "bailey"

// mapCrypt sets up plain dm-crypt over a partition, and returns the device that
// shows it decrypted. There is no header, so nothing on the disk is parsed
// before it is decrypted. Discards are not passed down.
func mapCrypt(partition string, key []byte) (device string, err error) {
	if len(key) != KeySize {
		return "", fmt.Errorf("the volume's key must have %d bytes", KeySize)
	}
	size, err := sizeOf(partition)
	if err != nil {
		return "", err
	}
	created, err := mapperCall(unix.DM_DEV_CREATE, nil)
	if err != nil {
		return "", err
	}
	target := cryptTarget(partition, size, key)
	defer clear(target)
	if _, err = mapperCall(unix.DM_TABLE_LOAD, target); err == nil {
		_, err = mapperCall(unix.DM_DEV_SUSPEND, nil) // without its flag, this resumes
	}
	if err != nil {
		return "", errors.Join(err, unmapCrypt())
	}
	return fmt.Sprint("/dev/dm-", unix.Minor(created.Dev)), nil
}

func unmapCrypt() error {
	_, err := mapperCall(unix.DM_DEV_REMOVE, nil)
	return err
}

func cryptTarget(partition string, size int64, key []byte) []byte {
	spec := unix.DmTargetSpec{Length: uint64(size / ext4.BlockSize * ext4.BlockSize / 512)}
	copy(spec.Target_type[:], "crypt")
	target, _ := binary.Append(make([]byte, 0, 1024), binary.NativeEndian, spec) // its size is fixed
	return fmt.Appendf(target, "aes-xts-plain64 %x 0 %s 0 3 sector_size:%d no_read_workqueue no_write_workqueue\x00", key, partition, ext4.BlockSize)
}

// mapperCall makes one request of the device mapper, with at most one target.
func mapperCall(request uintptr, target []byte) (unix.DmIoctl, error) {
	var call struct {
		unix.DmIoctl
		target [1024]byte
	}
	defer clear(call.target[:])
	call.Version = [3]uint32{unix.DM_VERSION_MAJOR}
	call.Data_size, call.Data_start = uint32(unsafe.Sizeof(call)), unix.SizeofDmIoctl
	call.Flags = unix.DM_SECURE_DATA_FLAG // the kernel wipes its copy
	copy(call.Name[:], mappingName)
	if copy(call.target[:], target) > 0 {
		call.Target_count = 1
	}
	if err := ioctl("/dev/mapper/control", request, unsafe.Pointer(&call)); err != nil {
		return unix.DmIoctl{}, fmt.Errorf("set up dm-crypt: %w", err)
	}
	return call.DmIoctl, nil
}

func ioctl(path string, request uintptr, arg unsafe.Pointer) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, f.Fd(), request, uintptr(arg)); errno != 0 {
		return errno
	}
	return nil
}
