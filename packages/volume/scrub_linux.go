package volume

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"bailey/packages/durable"
	"bailey/packages/machine"
)

const scrubMount = machine.Run + "/scrub"

// Scrub makes what was deleted from the areas, every home and every damaged image
// unrecoverable. No job may run meanwhile. Afterwards, also after a failure, the areas may be
// on other devices. A cut at any point loses no live file of an area.
func (v *Volume) Scrub() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	names, err := v.Homes()
	errs := []error{err, v.shredSpares()}
	for _, name := range names {
		errs = append(errs, v.retireHome(name))
	}
	for _, path := range v.images(damagedSuffix) {
		errs = append(errs, rename(path, path+spareSuffix, unix.RENAME_NOREPLACE))
	}
	if err := errors.Join(append(errs, v.shredSpares())...); err != nil {
		return err
	}
	for _, a := range v.areas() {
		if err := errors.Join(a.replace(v.path(scrubMount)), shred(a.spare())); err != nil {
			return fmt.Errorf("scrub %s: %w", filepath.Base(a.dir), err)
		}
	}
	return v.wipeJournal()
}

// replace moves the area to a new image that holds only its live files, and
// leaves the old one as the spare.
func (a area) replace(staging string) error {
	if err := freeze(a.dir); err != nil {
		return err
	}
	if err := a.fillSpare(staging); err != nil {
		return errors.Join(err, remount(a.dir, 0))
	}
	if err := unmount(a.dir); err != nil {
		return err
	}
	return errors.Join(rename(a.spare(), a.image(), unix.RENAME_EXCHANGE), mountImage(a.image(), a.dir))
}

func (a area) fillSpare(staging string) error {
	if err := a.makeSpare(); err != nil {
		return err
	}
	if err := mountImage(a.spare(), staging); err != nil {
		return err
	}
	return errors.Join(copyTree(a.dir, staging), freeze(staging), unmount(staging))
}

// writerGrace is how long freeze waits for files that are open for writing.
var writerGrace = 10 * time.Second

// freeze flushes a file system and makes it read-only wherever it is mounted,
// so that nothing more reaches its image.
func freeze(dir string) error {
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		err := remount(dir, unix.MS_RDONLY)
		if !errors.Is(err, unix.EBUSY) {
			return err
		}
		if time.Since(start) > writerGrace {
			return fmt.Errorf("a file in %s is being written: try again when that is done", filepath.Base(dir))
		}
	}
}

func remount(dir string, flags uintptr) error {
	return unix.Mount("", dir, "", flags|unix.MS_REMOUNT|unix.MS_NODEV|unix.MS_NOSUID|unix.MS_NOATIME, "")
}

func (v *Volume) shredSpares() error {
	var errs []error
	for _, dir := range []string{v.path(areaImages), v.path(homeImages)} {
		files, err := os.ReadDir(dir)
		errs = append(errs, err)
		for _, f := range files {
			if filepath.Ext(f.Name()) == spareSuffix {
				errs = append(errs, shred(filepath.Join(dir, f.Name())))
			}
		}
	}
	return errors.Join(errs...)
}

// shred overwrites a file's blocks where they are, and only then deletes it, if it exists.
func shred(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	if err := durable.SyncDir(filepath.Dir(path)); err != nil { // a cut must not give it back its old name
		return err
	}
	zeros := make([]byte, 1<<20)
	err = eachExtent(f, func(start, end int64) (err error) {
		for ; start < end && err == nil; start += int64(len(zeros)) {
			_, err = f.WriteAt(zeros[:min(int64(len(zeros)), end-start)], start)
		}
		return err
	})
	if err := errors.Join(err, settle(f)); err != nil {
		return err
	}
	return errors.Join(os.Remove(path), durable.SyncDir(filepath.Dir(path)))
}

// eachExtent visits the parts of a file that are not holes.
func eachExtent(f *os.File, visit func(start, end int64) error) error {
	for end := int64(0); ; {
		start, err := f.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return nil
		} else if err != nil {
			return err
		}
		if end, err = f.Seek(start, unix.SEEK_HOLE); err != nil {
			return err
		}
		if err := visit(start, end); err != nil {
			return err
		}
	}
}
