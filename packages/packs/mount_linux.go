package packs

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"bailey/packages/api"
	"bailey/packages/volume"
)

// Mount returns the folder at which a pack is mounted. A pack that is replaced
// gets another folder.
func (s *Shelf) Mount(name string) (dir string, err error) {
	if err := api.CheckPackName(name); err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if dir, ok := s.mounted[name]; ok {
		return dir, nil
	}
	if _, err := s.describe(name); err != nil {
		return "", err
	}
	if dir, err = s.mount(s.path(name)); err != nil {
		return "", fmt.Errorf("mount the pack %s: %w", name, err)
	}
	s.mounted[name] = dir
	return dir, nil
}

func (s *Shelf) mount(image string) (dir string, err error) {
	loop, err := volume.AttachLoop(image)
	if err != nil {
		return "", err
	}
	defer loop.Close()
	if dir, err = os.MkdirTemp(s.mounts, ""); err != nil {
		return "", err
	}
	if err := unix.Mount(loop.Name(), dir, "erofs", unix.MS_RDONLY|unix.MS_NODEV|unix.MS_NOSUID, ""); err != nil {
		return "", errors.Join(err, os.Remove(dir))
	}
	return dir, nil
}

// release unmounts a pack; jobs that use it keep it until they end. The caller holds mu.
func (s *Shelf) release(name string) error {
	dir, ok := s.mounted[name]
	if !ok {
		return nil
	}
	delete(s.mounted, name)
	defer s.Released(dir)
	return unmount(dir)
}

func unmount(dir string) error {
	return errors.Join(unix.Unmount(dir, unix.MNT_DETACH), os.Remove(dir))
}
