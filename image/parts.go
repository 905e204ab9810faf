package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"bailey/packages/machine"
)

// Parts are an image less its owner. They need neither Go nor a checkout to become one.
type Parts struct {
	Format  int    `json:"format"`
	Version string `json:"version"` // a digest of the three files
	DiskGiB int64  `json:"disk_gib"`

	Stub     []byte `json:"-"`
	Kernel   []byte `json:"-"`
	Userland []byte `json:"-"` // a compressed cpio archive
}

// PartsFile is the file by which a folder of saved parts is known.
const PartsFile = "parts.json"

const partsFormat = 1

// Build compiles and packs what c describes.
func Build(ctx context.Context, c *Config) (*Parts, error) {
	dir, err := os.MkdirTemp("", "bailey-userland-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	p := &Parts{Format: partsFormat, DiskGiB: c.DiskGiB}
	if _, p.Stub, err = packageFile(ctx, c.Stub, "usr/lib/systemd/boot/efi/linuxx64.efi.stub"); err != nil {
		return nil, err
	}
	var kernel string
	if kernel, p.Kernel, err = packageFile(ctx, c.Kernel, "boot/vmlinuz-*"); err != nil {
		return nil, err
	}
	if err := errors.Join(addModules(tree(dir), kernel, c.KernelModules), Userland(ctx, c, dir)); err != nil {
		return nil, err
	}
	p.Userland, err = archive(dir)
	p.Version = p.digest()
	return p, err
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

// Save writes the parts into dir.
func (p *Parts) Save(dir string) error {
	manifest, err := json.Marshal(p)
	errs := []error{err, tree(dir).write(PartsFile, manifest, 0o644)}
	for name, data := range p.files() {
		errs = append(errs, tree(dir).write(name, *data, 0o644))
	}
	return errors.Join(errs...)
}

// ReadParts reads what Save wrote.
func ReadParts(dir string) (*Parts, error) {
	manifest, err := os.ReadFile(filepath.Join(dir, PartsFile))
	if err != nil {
		return nil, err
	}
	p := new(Parts)
	if json.Unmarshal(manifest, p) != nil || p.Format != partsFormat {
		return nil, fmt.Errorf("the parts in %s are not for this release of bailey: use the bailey that came with them", dir)
	}
	for name, data := range p.files() {
		if *data, err = os.ReadFile(filepath.Join(dir, name)); err != nil {
			return nil, err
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
	return errors.Join(t.write("/etc/hosts", []byte(hosts), 0o644), t.write(machine.OwnerFile, in.Owner, 0o644))
}
