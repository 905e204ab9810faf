package volume

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"bailey/packages/machine"
	"bailey/packages/volume/ext4"
)

// KeySize is the size of the volume's key: two AES-256 keys, for XTS.
const KeySize = 64

// The names of the mappings.
const cryptName, trialName = "bailey", "bailey-trial"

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
	settings := fmt.Appendf(make([]byte, 0, 1024), "aes-xts-plain64 %x 0 %s 0 3 sector_size:%d no_read_workqueue no_write_workqueue", key, partition, ext4.BlockSize)
	defer clear(settings)
	return mapDevice(cryptName, "crypt", size, settings)
}

// mapTrial returns a device that reads as origin does, and keeps what is written to it in memory.
func mapTrial(origin string) (device string, err error) {
	var info unix.Sysinfo_t
	size, err := sizeOf(origin)
	if err := errors.Join(err, unix.Sysinfo(&info)); err != nil {
		return "", err
	}
	memory, err := os.CreateTemp(machine.Run, "trial")
	if err != nil {
		return "", err
	}
	defer os.Remove(memory.Name())
	if err := errors.Join(memory.Truncate(int64(info.Totalram/5*2)&^(ext4.BlockSize-1)), memory.Close()); err != nil {
		return "", err
	}
	loop, err := AttachLoop(memory.Name())
	if err != nil {
		return "", err
	}
	defer loop.Close()
	return mapDevice(trialName, "snapshot", size, fmt.Appendf(nil, "%s %s N %d", origin, loop.Name(), ext4.BlockSize/512))
}

func mapDevice(name, kind string, size int64, settings []byte) (device string, err error) {
	created, err := mapperCall(name, unix.DM_DEV_CREATE, nil)
	if err != nil {
		return "", err
	}
	spec := unix.DmTargetSpec{Length: uint64(size / ext4.BlockSize * ext4.BlockSize / 512)}
	copy(spec.Target_type[:], kind)
	target, _ := binary.Append(make([]byte, 0, 1024), binary.NativeEndian, spec) // its size is fixed
	target = append(target, settings...)
	defer clear(target)
	if _, err = mapperCall(name, unix.DM_TABLE_LOAD, target); err == nil {
		_, err = mapperCall(name, unix.DM_DEV_SUSPEND, nil) // without its flag, this resumes
	}
	if err != nil {
		return "", errors.Join(err, unmap(name))
	}
	return fmt.Sprint("/dev/dm-", unix.Minor(created.Dev)), nil
}

func unmap(name string) error {
	_, err := mapperCall(name, unix.DM_DEV_REMOVE, nil)
	return err
}

// mapperCall makes one request of the device mapper, with at most one target.
func mapperCall(name string, request uintptr, target []byte) (unix.DmIoctl, error) {
	var call struct {
		unix.DmIoctl
		target [1024]byte
	}
	defer clear(call.target[:])
	call.Version = [3]uint32{unix.DM_VERSION_MAJOR}
	call.Data_size, call.Data_start = uint32(unsafe.Sizeof(call)), unix.SizeofDmIoctl
	call.Flags = unix.DM_SECURE_DATA_FLAG // the kernel wipes its copy
	copy(call.Name[:], name)
	if copy(call.target[:], target) > 0 {
		call.Target_count = 1
	}
	if err := ioctl("/dev/mapper/control", request, unsafe.Pointer(&call)); err != nil {
		return unix.DmIoctl{}, fmt.Errorf("set up the mapping %s: %w", name, err)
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
