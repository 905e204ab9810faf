package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"bailey/packages/machine"
	"bailey/packages/toolbox/applets"
)

// mountPoints must be in the image, since its root is read-only.
var mountPoints = []string{"/dev", "/proc", "/sys", "/run", "/tmp", machine.Perm, machine.ResolvConfIn}

// Userland builds the image's root into dir: all but the kernel's modules and
// the files of Instance.
func Userland(ctx context.Context, c *Config, dir string) error {
	t := tree(dir)
	if err := errors.Join(addPrograms(ctx, t, c), addRoots(ctx, t, c), addSkeleton(t, c)); err != nil {
		return err
	}
	for _, pkg := range c.Packages {
		if err := addExtras(t, path.Base(pkg), c.PackageConfig[pkg]); err != nil {
			return fmt.Errorf("the settings of %s: %w", pkg, err)
		}
	}
	return nil
}

func addSkeleton(t tree, c *Config) error {
	errs := []error{
		t.write("/etc/hostname", []byte(c.Hostname), 0o644),
		t.symlink("/etc/resolv.conf", machine.ResolvConfIn+"/resolv.conf"),
	}
	for _, dir := range mountPoints {
		errs = append(errs, os.MkdirAll(t.path(dir), 0o755))
	}
	for _, name := range applets.Names {
		errs = append(errs, t.symlink(machine.CellRoot+"/bin/"+name, "toolbox"))
	}
	return errors.Join(errs...)
}

func addExtras(t tree, name string, pc PackageConfig) error {
	var errs []error
	for dest, source := range pc.ExtraFilePaths {
		errs = append(errs, t.copy(dest, source))
	}
	for dest, text := range pc.ExtraFileContents {
		errs = append(errs, t.write(dest, []byte(text), 0o644))
	}
	if len(pc.CommandLineFlags) > 0 {
		flags, err := json.Marshal(pc.CommandLineFlags)
		errs = append(errs, err, t.write(machine.FlagsDir+"/"+name, flags, 0o644))
	}
	return errors.Join(errs...)
}

// goEnv overrides whatever in the environment would change a program's bytes.
var goEnv = []string{"CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64", "GOAMD64=v1", "GOFLAGS=-mod=readonly", "GOWORK=off", "GOEXPERIMENT="}

// addPrograms builds into a lasting folder, where go links only what has changed.
func addPrograms(ctx context.Context, t tree, c *Config) error {
	bin, err := lockedBinDir(c.Checkout)
	if err != nil {
		return err
	}
	defer bin.Close()
	byTags := map[string][]string{}
	for _, pkg := range c.Packages {
		tags := strings.Join(c.PackageConfig[pkg].GoBuildTags, ",")
		byTags[tags] = append(byTags[tags], pkg)
	}
	for tags, pkgs := range byTags {
		args := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-tags=" + tags, "-o", bin.Name(), "--"}
		if _, err := output(ctx, c.Checkout, goEnv, goCommand(c.Checkout), append(args, pkgs...)...); err != nil {
			return err
		}
	}
	for _, pkg := range c.Packages {
		if err := t.copy(c.programPath(pkg), filepath.Join(bin.Name(), path.Base(pkg))); err != nil {
			return fmt.Errorf("%s is not a program: %w", pkg, err)
		}
	}
	return nil
}

// goCommand prefers the Go that make installed, which it does only where the system's is too old.
func goCommand(checkout string) string {
	if own, err := exec.LookPath(filepath.Join(checkout, ".tools/go/bin/go")); err == nil {
		return own
	}
	return "go"
}

// lockedBinDir opens a checkout's folder of programs, for one build at a time.
func lockedBinDir(checkout string) (*os.File, error) {
	dir, err := cachePath("programs", fmt.Sprintf("%.8x", sha256.Sum256([]byte(checkout))))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	return f, unix.Flock(int(f.Fd()), unix.LOCK_EX)
}
