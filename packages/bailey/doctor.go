package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"bailey/image/qemu"
	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/owner"
)

// A finding is the result of one of the doctor's checks.
type finding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"` // if it is not OK, what to do
}

type checkup func(context.Context) (detail string, problem error)

var checkups = []struct {
	name string
	run  checkup
}{
	{"QEMU", checkProgram(qemu.Program, "qemu-system-x86")},
	{"TPM", checkProgram("swtpm", "swtpm")},
	{"TPM tools", checkProgram("swtpm_setup", "swtpm-tools")},
	{"firmware", checkFirmware},
	{"speed", checkSpeed},
	{"image", checkSource},
	{"disk space", checkSpace},
	{"appliance", checkAppliance},
}

func init() {
	root.AddCommand(&cobra.Command{
		Use:   "doctor",
		Short: "Check this computer and the appliance, and say what to fix",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return doctor(cmd.Context()) },
	})
}

func doctor(ctx context.Context) error {
	var findings []finding
	var verdict error
	checks := checkups
	if home, err := openHome(); err == nil && home.Hosted {
		checks = checks[len(checks)-1:] // the others are for `bailey run`
	}
	for _, c := range checks {
		detail, problem := c.run(ctx)
		if problem != nil {
			detail, verdict = problem.Error(), exitCode(1)
		}
		findings = append(findings, finding{c.name, problem == nil, detail})
	}
	return errors.Join(table(findings, "", []string{"CHECK", "RESULT", ""}, func(f finding) []string {
		return []string{f.Check, map[bool]string{true: "ok", false: "FIX"}[f.OK], f.Detail}
	}), verdict)
}

func checkProgram(name, debian string) checkup {
	return func(context.Context) (string, error) {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("%s is missing: install it, on Debian with `sudo apt-get install %s`", name, debian)
		}
		return path, nil
	}
}

func checkFirmware(context.Context) (string, error) {
	firmware, err := qemu.FindFirmware()
	return firmware.Code, err
}

func checkSpeed(ctx context.Context) (string, error) {
	firmware, _ := qemu.FindFirmware() // its absence has a check of its own
	if accelerator := qemu.Accelerator(ctx, firmware); accelerator != qemu.Emulated {
		return "hardware virtualisation works (" + accelerator + ")", nil
	}
	return "emulated, which is slower; on Linux, hardware virtualisation needs a working /dev/kvm and your user in the group kvm", nil
}

func checkSource(ctx context.Context) (string, error) {
	if prebuilt() {
		parts, err := imageParts(ctx, "", false)
		if err != nil {
			return "", err
		}
		return "prebuilt, version " + parts.Version, nil
	}
	c, err := loadConfig("", false)
	if err != nil {
		return "", err
	}
	_, err = checkProgram("go", "golang")(ctx)
	return "built from " + c.Checkout, err
}

func checkSpace(context.Context) (string, error) {
	dir, err := owner.Dir()
	if err != nil {
		return "", err
	}
	var fs unix.Statfs_t
	for unix.Statfs(dir, &fs) != nil && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	free := fs.Bavail * uint64(fs.Bsize) >> 30
	if free < 1 {
		return "", fmt.Errorf("under 1 GiB is free in %s, where the appliance's disk grows: make room", dir)
	}
	return fmt.Sprintf("%d GiB free in %s", free, dir), nil
}

func checkAppliance(ctx context.Context) (string, error) {
	home, err := openHome()
	if errors.Is(err, owner.ErrNoAppliance) {
		return err.Error(), nil
	} else if err != nil {
		return "", err
	}
	s, err := askStatus(ctx, home)
	if err != nil || s.Machine == nil {
		return stateSentences[s.State], err
	}
	damaged, err := api.AreasDamaged.Do(ctx, home.Client(), ipc.None{})
	problems := ailments(s.Machine)
	for _, area := range damaged {
		problems = append(problems, area+` was damaged, and started empty: to get its files back, see "A damaged volume" in docs/running.md before you forget anything`)
	}
	if problems != nil {
		return "", errors.New(strings.Join(problems, "; "))
	}
	return "ready at " + s.URL, err
}

func ailments(m *api.Machine) (problems []string) {
	if m.Labeller != "" {
		problems = append(problems, noLabeller+m.Labeller)
	}
	for _, s := range m.Services {
		if !s.Running {
			problems = append(problems, fmt.Sprintf("%s is down: see `bailey logs %[1]s`", s.Name))
		}
	}
	for _, space := range m.Disk {
		if space.Used > space.Total/10*9 {
			problems = append(problems, space.Name+` is nearly full: delete files, or enlarge its disk (under `+"`bailey run`"+`, raise "DiskGiB" in config.json and run with --rebuild)`)
		}
	}
	return problems
}
