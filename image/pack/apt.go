package pack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// base is in every pack: what Debian's packages take for granted in order to run.
var base = strings.Fields("base-files bash coreutils dash debianutils diffutils findutils grep gzip hostname libc-bin mawk ncurses-base netbase sed tar")

// onlyDebian keeps apt from the other sources that the computer may have.
const onlyDebian = "Package: *\nPin: release o=Debian\nPin-Priority: 500\n\nPackage: *\nPin: release *\nPin-Priority: -1\n"

// Download has apt fetch packages with all that they depend on, and check them
// against Debian's signature. It returns their files, which stay in the user's
// cache: the same call then needs no network, until apt's lists change.
func Download(ctx context.Context, packages []string, progress Progress) (files []string, err error) {
	for _, name := range packages {
		if !regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$`).MatchString(name) {
			return nil, fmt.Errorf("%q is not the name of a Debian package", name)
		}
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	cache = filepath.Join(cache, "bailey", "packs")
	work, err := os.MkdirTemp("", "apt")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	if err := errors.Join(os.MkdirAll(cache, 0o755), os.WriteFile(filepath.Join(work, "pins"), []byte(onlyDebian), 0o644)); err != nil {
		return nil, err
	}
	progress("Looking up %s...", strings.Join(packages, ", "))
	plan, err := apt(ctx, work, work, "--print-uris", packages) // apt lists what the folder lacks
	for line := range strings.Lines(plan) {
		if fields := strings.Fields(line); len(fields) > 1 && strings.HasPrefix(line, "'") {
			files = append(files, filepath.Join(cache, filepath.Base(fields[1])))
		}
	}
	if err == nil && slices.ContainsFunc(files, missing) {
		progress("Downloading %d packages...", len(files))
		_, err = apt(ctx, work, cache, "--download-only", packages)
	}
	slices.Sort(files)
	return files, err
}

func missing(file string) bool {
	_, err := os.Stat(file)
	return err != nil
}

// apt plans an installation on a machine that has no package yet.
func apt(ctx context.Context, work, archives, mode string, packages []string) (string, error) {
	args := []string{"install", "-qq", "--no-install-recommends", mode}
	for _, option := range []string{
		"Dir::State::status=/dev/null", "Dir::State::extended_states=" + filepath.Join(work, "states"),
		"Dir::Cache=" + work, "Dir::Cache::archives=" + archives, "Dir::Cache::pkgcache=pkgcache.bin",
		"Dir::Etc::preferences=" + filepath.Join(work, "pins"), "Dir::Etc::preferencesparts=-",
		"APT::Architecture=amd64", "APT::Cmd::Pattern-Only=true", "Debug::NoLocking=true",
	} {
		args = append(args, "-o", option)
	}
	out, err := exec.CommandContext(ctx, "apt-get", slices.Concat(args, base, packages)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("apt-get: %s\nCheck the names and run `sudo apt-get update`. On a computer that is not Debian, use --oci", bytes.TrimSpace(exit.Stderr))
	} else if err != nil {
		return "", fmt.Errorf("%w: on a computer that is not Debian, use --oci, or --file with a pack that was built elsewhere", err)
	}
	return string(out), nil
}
