package image

import (
	"io/fs"
	"os"
	"path/filepath"
)

// A tree is a folder that stands for the image's root.
type tree string

// path is where name is on this computer. It never leads out of the tree.
func (t tree) path(name string) string { return filepath.Join(string(t), filepath.Clean("/"+name)) }

// create makes room for a new file.
func (t tree) create(name string) (string, error) {
	path := t.path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	return path, os.RemoveAll(path)
}

func (t tree) write(name string, data []byte, mode fs.FileMode) error {
	path, err := t.create(name)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, mode)
}

func (t tree) symlink(name, target string) error {
	path, err := t.create(name)
	if err != nil {
		return err
	}
	return os.Symlink(target, path)
}

// copy adds a file, or a folder with all that is in it.
func (t tree) copy(name, source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return os.CopyFS(t.path(name), os.DirFS(source))
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return t.write(name, data, publicMode(info.Mode()))
}

// publicMode keeps of a mode only whether it is executable, so that no umask shows in the image.
func publicMode(mode fs.FileMode) fs.FileMode {
	if mode&0o100 != 0 {
		return 0o755
	}
	return 0o644
}
