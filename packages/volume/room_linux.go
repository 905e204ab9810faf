package volume

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"bailey/packages/machine"
	"bailey/packages/volume/ext4"
)

const (
	// The reserve is set aside while there is plenty, and given to the services when
	// there is next to nothing, so that they still run while the owner makes room.
	reserveFile, reserveSize = machine.Perm + "/reserve", 128 << 20
	plenty, nextToNothing    = 1 << 30, 32 << 20

	// servicesRoom is what the areas leave to the services.
	servicesRoom = 256 << 20
)

// KeepRoom looks after the volume's free space from now on.
func (v *Volume) KeepRoom() {
	var last string
	look := func() {
		if err := v.shareRoom(); err != nil && err.Error() != last {
			last = err.Error()
			log.Print("look after the volume's room: ", last)
		}
	}
	look()
	go func() {
		for range time.Tick(3 * time.Second) {
			look()
		}
	}()
}

func (v *Volume) shareRoom() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	var volume unix.Statfs_t
	if err := unix.Statfs(v.path(machine.Perm), &volume); err != nil {
		return err
	}
	room, dirs := volume.Bavail*ext4.BlockSize, v.mounted()
	return errors.Join(limitAreas(dirs[:len(dirs)-1], room-min(room, servicesRoom)), keepReserve(v.path(reserveFile), room))
}

// limitAreas lets the areas take no more than room together. Their images are
// sparse, and one whose write the volume refuses turns read-only.
func limitAreas(dirs []string, room uint64) error {
	areas, free := make([]unix.Statfs_t, len(dirs)), 0.0
	for i, dir := range dirs {
		if err := unix.Statfs(dir, &areas[i]); err != nil {
			return err
		}
		free += float64(areas[i].Bfree) * ext4.BlockSize
	}
	withheld := max(0, 1-float64(room)/(free+1))
	var errs []error
	for i, dir := range dirs {
		usual := min(areas[i].Blocks/50, 4096) // the kernel's own choice
		errs = append(errs, withhold(dir, min(max(usual, uint64(withheld*float64(areas[i].Bfree))), areas[i].Blocks-1)))
	}
	return errors.Join(errs...)
}

// withhold keeps so many of a file system's free blocks from every writer.
func withhold(dir string, blocks uint64) error {
	var info unix.Stat_t
	if err := unix.Stat(dir, &info); err != nil {
		return err
	}
	device, err := os.Readlink(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(info.Dev), unix.Minor(info.Dev)))
	if err != nil {
		return err
	}
	return os.WriteFile("/sys/fs/ext4/"+filepath.Base(device)+"/reserved_clusters", fmt.Append(nil, blocks), 0)
}

func keepReserve(path string, room uint64) error {
	switch held := fileSize(path) == reserveSize; {
	case held && room < nextToNothing:
		log.Print("the volume is full: its reserve goes to the services")
		return os.Remove(path)
	case held || room < plenty:
		return nil
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(unix.Fallocate(int(f.Fd()), 0, 0, reserveSize), f.Close())
}
