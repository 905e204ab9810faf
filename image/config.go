// Package image turns config.json into a unified kernel image (UKI) and a
// disk. It needs no root, and the same inputs give the same bytes.
//
// Build makes the parts, which are the same for every owner. Parts.UKI adds
// one owner's keys, and WriteDisk puts the result on a disk.
package image

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"bailey/packages/partitions"
)

// A Config describes an instance, in the style of gokrazy's config.json.
type Config struct {
	Hostname      string
	Packages      []string
	PackageConfig map[string]PackageConfig `json:",omitempty"`

	// Each is the name of a Debian package, or the path of a .deb file.
	Kernel, Stub, Roots string

	KernelModules []string  // what they depend on is added
	KernelDrivers []string  `json:",omitempty"` // modules that are loaded only for hardware that is present
	PC            *PCConfig `json:",omitempty"`
	ExtraRoots    []string  `json:",omitempty"` // PEM files of further trusted root certificates
	DiskGiB       int64

	// Checkout is the folder in which Packages are built.
	Checkout string `json:"-"`
	forPC    bool
}

// A PCConfig holds what an image for a PC has in place of Config.Kernel, and beside its modules and drivers.
type PCConfig struct {
	Kernel                       string
	KernelModules, KernelDrivers []string
}

// ForPC makes c describe the image for a PC.
func (c *Config) ForPC() error {
	if c.PC == nil {
		return errors.New(`the config has no "PC": copy that field from the checkout's config.json`)
	}
	c.Kernel, c.forPC = c.PC.Kernel, true
	c.KernelModules = slices.Concat(c.PC.KernelModules, c.KernelModules)
	c.KernelDrivers = slices.Concat(c.PC.KernelDrivers, c.KernelDrivers)
	return nil
}

// sources are the fields that name a Debian package or a .deb file.
func (c *Config) sources() []*string {
	sources := []*string{&c.Kernel, &c.Stub, &c.Roots}
	if c.PC != nil {
		sources = append(sources, &c.PC.Kernel)
	}
	return sources
}

// A PackageConfig holds the settings of one of Config.Packages.
type PackageConfig struct {
	Path              string            `json:",omitempty"` // in the image; /user/NAME by default
	GoBuildTags       []string          `json:",omitempty"`
	CommandLineFlags  []string          `json:",omitempty"` // for dhcp and ntp
	ExtraFilePaths    map[string]string `json:",omitempty"` // path in the image: file or folder to copy
	ExtraFileContents map[string]string `json:",omitempty"` // path in the image: text
}

var (
	hostname    = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	packageName = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+(=[0-9][A-Za-z0-9+.:~-]*)?$`)
)

// Load reads a config whose packages are in checkout. Paths in it count from
// the file's own folder; in the result they are absolute.
func Load(file, checkout string) (*Config, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	c := &Config{Checkout: checkout}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	if err := dec.Decode(c); err != nil {
		return nil, fmt.Errorf("%s: %w (docs/running.md lists the fields)", file, err)
	}
	if err := c.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	c.anchor(dir)
	return c, err
}

func (c *Config) check() error {
	if !hostname.MatchString(c.Hostname) {
		return errors.New(`"Hostname" must be 1 to 63 lower-case letters, digits and inner hyphens`)
	}
	if c.DiskGiB < partitions.MinGiB || c.DiskGiB > partitions.MaxGiB {
		return fmt.Errorf(`"DiskGiB" must be from %d to %d`, partitions.MinGiB, partitions.MaxGiB)
	}
	for _, source := range c.sources() {
		if !isDebFile(*source) && !packageName.MatchString(*source) {
			return fmt.Errorf(`"Kernel", "Stub" and "Roots" each name a Debian package or a .deb file, and %q is neither`, *source)
		}
	}
	for pkg := range c.PackageConfig {
		if !slices.Contains(c.Packages, pkg) {
			return fmt.Errorf(`"PackageConfig" has %s, which is not among "Packages"`, pkg)
		}
	}
	return nil
}

// anchor makes the paths on this computer absolute.
func (c *Config) anchor(dir string) {
	abs := func(p string) string {
		if filepath.IsAbs(p) {
			return p
		}
		return filepath.Join(dir, p)
	}
	for _, source := range c.sources() {
		if isDebFile(*source) {
			*source = abs(*source)
		}
	}
	for i, p := range c.ExtraRoots {
		c.ExtraRoots[i] = abs(p)
	}
	for _, pc := range c.PackageConfig {
		for dest, p := range pc.ExtraFilePaths {
			pc.ExtraFilePaths[dest] = abs(p)
		}
	}
}

// programPath is where pkg's program is in the image.
func (c *Config) programPath(pkg string) string {
	return cmp.Or(c.PackageConfig[pkg].Path, "/user/"+path.Base(pkg))
}

func isDebFile(source string) bool { return filepath.Ext(source) == ".deb" }
