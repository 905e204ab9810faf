package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bailey/image/secureboot"
	"bailey/packages/machine"
)

// Parts are an image less its owner. They need neither Go nor a checkout to become one.
type Parts struct {
	Format  int    `json:"format"`
	Version string `json:"version"` // a digest of the three files
	DiskGiB int64  `json:"disk_gib"`
	PC      bool   `json:"pc,omitempty"` // they have a PC's drivers

	Released int64             `json:"released"` // see Released; no update may lower it
	Versions map[string]string `json:"versions"` // of the kernel and of Go

	Stub     []byte `json:"-"`
	Kernel   []byte `json:"-"`
	Userland []byte `json:"-"` // a compressed cpio archive
}

// PartsFile is the file by which a folder of saved parts is known.
const PartsFile = "parts.json"

// Parts of format 1 take no updates, and their images must not say that they do.
const partsFormat = 2

// updateModules are in every image: without them it could not be tried, or replaced.
var updateModules = []string{"dm_snapshot", "efivarfs"}

// Build compiles and packs what c describes.
func Build(ctx context.Context, c *Config) (*Parts, error) {
	dir, err := os.MkdirTemp("", "bailey-userland-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	p := &Parts{Format: partsFormat, DiskGiB: c.DiskGiB, PC: c.forPC, Released: Released(ctx, c.Checkout)}
	if _, p.Stub, err = packageFile(ctx, c.Stub, "usr/lib/systemd/boot/efi/linuxx64.efi.stub"); err != nil {
		return nil, err
	}
	var kernel string
	if kernel, p.Kernel, err = packageFile(ctx, c.Kernel, "boot/vmlinuz-*"); err != nil {
		return nil, err
	}
	if err := errors.Join(addModules(tree(dir), kernel, slices.Concat(c.KernelModules, updateModules), c.KernelDrivers), Userland(ctx, c, dir)); err != nil {
		return nil, err
	}
	if p.Versions, err = versions(ctx, c, kernel); err != nil {
		return nil, err
	}
	p.Userland, err = archive(dir)
	p.Version = p.digest()
	return p, err
}

// Released returns when a checkout's source was committed, in seconds since
// 1970, or 0 if it is not a Git repository.
func Released(ctx context.Context, checkout string) int64 {
	out, _ := output(ctx, checkout, nil, "git", "--git-dir=.git", "log", "-1", "--no-show-signature", "--format=%ct")
	seconds, _ := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
	return seconds
}

func versions(ctx context.Context, c *Config, kernel string) (map[string]string, error) {
	file, err1 := only(kernel, "boot/vmlinuz-*")
	goVersion, err2 := output(ctx, c.Checkout, goEnv, goCommand(c.Checkout), "env", "GOVERSION")
	return map[string]string{
		"linux": strings.TrimPrefix(filepath.Base(file), "vmlinuz-"),
		"go":    strings.TrimPrefix(strings.TrimSpace(string(goVersion)), "go"),
	}, errors.Join(err1, err2)
}

// packageFile returns the folder of an unpacked package, and one file of it.
func packageFile(ctx context.Context, source, pattern string) (dir string, data []byte, err error) {
	if dir, err = unpacked(ctx, source); err != nil {
		return "", nil, err
	}
	file, err := only(dir, pattern)
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", source, err)
	}
	data, err = os.ReadFile(file)
	return dir, data, err
}

func (p *Parts) digest() string {
	h := sha256.New()
	for _, part := range [][]byte{p.Stub, p.Kernel, p.Userland} {
		h.Write(part)
	}
	return fmt.Sprintf("%.6x", h.Sum(nil))
}

func (p *Parts) files() map[string]*[]byte {
	return map[string]*[]byte{"stub.efi": &p.Stub, "vmlinuz": &p.Kernel, "userland.cpio.zst": &p.Userland}
}

// Save writes the parts into dir, under the version that they have now.
func (p *Parts) Save(dir string) error {
	p.Version = p.digest()
	manifest, err := json.Marshal(p)
	errs := []error{err, tree(dir).write(PartsFile, manifest, 0o644)}
	for name, data := range p.files() {
		errs = append(errs, tree(dir).write(name, *data, 0o644))
	}
	return errors.Join(errs...)
}

// ReadParts reads what Save wrote.
func ReadParts(dir string) (*Parts, error) {
	return readParts(dir, func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, name)) })
}

func readParts(dir string, read func(name string) ([]byte, error)) (*Parts, error) {
	manifest, err := read(PartsFile)
	if err != nil {
		return nil, fmt.Errorf("%s holds no release of Bailey (%s: %w): name a checkout, or an archive of `make dist`", dir, PartsFile, err)
	}
	p := new(Parts)
	if json.Unmarshal(manifest, p) != nil || p.Format != partsFormat {
		return nil, fmt.Errorf("the parts in %s are not for this release of bailey: use the bailey that came with them", dir)
	}
	for name, data := range p.files() {
		if *data, err = read(name); err != nil {
			return nil, fmt.Errorf("the parts in %s lack %s (%w): get the release again", dir, name, err)
		}
	}
	if p.digest() != p.Version {
		return nil, fmt.Errorf("the parts in %s are damaged: unpack the release again", dir)
	}
	return p, nil
}

// An Instance is what sets one owner's image apart.
type Instance struct {
	Owner []byte // becomes machine.OwnerFile
	Local bool   // for `bailey run`: names the host, and has the gateway serve plain HTTP too

	SecureBoot *secureboot.Key // signs the image, unless it is nil
}

// Write adds the instance's files to a userland in dir.
func (in Instance) Write(dir string) error {
	t := tree(dir)
	hosts := "127.0.0.1 localhost\n::1 localhost\n"
	if in.Local {
		hosts += "10.0.2.2 " + machine.HostName + "\n"
		if err := t.write(machine.LocalFile, nil, 0o644); err != nil {
			return err
		}
	}
	if in.SecureBoot != nil { // a signature is not measured, and an update must change the measurements
		if err := t.write("/etc/bailey/secure-boot.cer", in.SecureBoot.Certificate, 0o644); err != nil {
			return err
		}
	}
	return errors.Join(t.write("/etc/hosts", []byte(hosts), 0o644), t.write(machine.OwnerFile, in.Owner, 0o644))
}
