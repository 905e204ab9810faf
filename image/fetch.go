package image

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// Fetch downloads and unpacks the Debian packages that c names, unless they
// are in the cache. After it, Build needs no network but for Go modules.
func Fetch(ctx context.Context, c *Config) error {
	for _, source := range []string{c.Kernel, c.Stub, c.Roots} {
		if _, err := unpacked(ctx, source); err != nil {
			return err
		}
	}
	return nil
}

// Refresh is Fetch, but asks apt again, so that the next image has Debian's latest fixes.
func Refresh(ctx context.Context, c *Config) error {
	for _, source := range []string{c.Kernel, c.Stub, c.Roots} {
		if isDebFile(source) {
			continue
		}
		deb, err := cachePath("debs", source+".deb")
		if err != nil {
			return err
		}
		if err := download(ctx, source, deb); err != nil {
			return err
		}
	}
	return Fetch(ctx, c)
}

// cachePath names an entry in a folder of the user's cache, and makes the folder.
func cachePath(folder, name string) (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, "bailey", folder)
	return filepath.Join(dir, name), os.MkdirAll(dir, 0o755)
}

// unpacked returns a folder with the files of a package or .deb file.
func unpacked(ctx context.Context, source string) (string, error) {
	deb, err := readDeb(ctx, source)
	if err != nil {
		return "", err
	}
	dir, err := cachePath("unpacked", fmt.Sprintf("%x", sha256.Sum256(deb)))
	if err != nil || exists(dir) {
		return dir, err
	}
	tmp, err := os.MkdirTemp(filepath.Dir(dir), "partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(tmp)
	if err := unpackDeb(deb, tmp); err != nil {
		return "", fmt.Errorf("unpack %s: %w", source, err)
	}
	if err := os.Rename(tmp, dir); err != nil && !exists(dir) { // another build may have been first
		return "", err
	}
	return dir, nil
}

func readDeb(ctx context.Context, source string) ([]byte, error) {
	if isDebFile(source) {
		return os.ReadFile(source)
	}
	deb, err := cachePath("debs", source+".deb")
	if err == nil && !exists(deb) {
		err = download(ctx, source, deb)
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(deb)
}

// download has apt fetch a package, and check it against Debian's signature.
func download(ctx context.Context, name, dest string) error {
	tmp, err := os.MkdirTemp(filepath.Dir(dest), "partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tmp)
	target, err := resolveKernel(ctx, name)
	if err == nil {
		_, err = output(ctx, tmp, nil, "apt-get", "download", target)
	}
	if err != nil {
		return fmt.Errorf("download %s: %w\nRun `sudo apt-get update`, or get the package from Debian and name its .deb file in config.json", name, err)
	}
	deb, err := only(tmp, "*.deb")
	if err != nil {
		return err
	}
	return os.Rename(deb, dest)
}

var kernelDependency = regexp.MustCompile(`Depends: (linux-image-\S+)`)

// resolveKernel follows a kernel's metapackage to the package that has the files.
func resolveKernel(ctx context.Context, name string) (string, error) {
	if !strings.HasPrefix(name, "linux-image-") {
		return name, nil
	}
	out, err := output(ctx, "", []string{"LC_ALL=C"}, "apt-cache", "depends", name)
	if m := kernelDependency.FindSubmatch(out); m != nil {
		return string(m[1]), nil
	}
	return name, err
}

// output runs a program, and puts what it complained of in the error.
func output(ctx context.Context, dir string, env []string, name string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s", name, err, bytes.TrimSpace(exit.Stderr))
	}
	return out, err
}

// only returns the one file under dir that matches pattern.
func only(dir, pattern string) (string, error) {
	matches, err := fs.Glob(os.DirFS(dir), pattern)
	if err != nil || len(matches) != 1 {
		return "", fmt.Errorf("the package has %d files like %s, not one: check its name in config.json", len(matches), pattern)
	}
	return filepath.Join(dir, matches[0]), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
