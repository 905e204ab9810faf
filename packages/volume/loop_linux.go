package volume

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"bailey/packages/volume/ext4"
)

// AttachLoop returns a loop device for an image. The device is freed once it is
// closed and unmounted. Direct I/O keeps the data from being cached twice.
func AttachLoop(image string) (*os.File, error) {
	backing, err := os.OpenFile(image, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer backing.Close()
	config := &unix.LoopConfig{
		Fd: uint32(backing.Fd()), Size: ext4.BlockSize,
		Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR | unix.LO_FLAGS_DIRECT_IO},
	}
	for {
		loop, err := freeLoop()
		if err != nil {
			return nil, err
		}
		if err = unix.IoctlLoopConfigure(int(loop.Fd()), config); err == nil {
			return loop, nil
		}
		loop.Close()
		if !errors.Is(err, unix.EBUSY) { // else another took it first
			return nil, fmt.Errorf("attach %s: %w", image, err)
		}
	}
}

func freeLoop() (*os.File, error) {
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return nil, err
	}
	defer control.Close()
	n, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
	if err != nil {
		return nil, err
	}
	return os.OpenFile(fmt.Sprint("/dev/loop", n), os.O_RDWR, 0)
}
