// Command rig is process 1 of a bare VM in which the labeller is tried and
// timed by itself. Its arguments are what follows "--" on the kernel's command
// line, and its results are the console lines that start with "rig: ".
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"bailey/bpf"
	"bailey/packages/cell"
	"bailey/packages/machine"
	"bailey/packages/volume"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("rig: ")
	err := mountAreas()
	if err == nil && slices.Contains(os.Args, "time") {
		err = compare()
	} else if err == nil {
		_, err = attach()
	}
	log.Print("error: ", err)
	_ = unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF) // or the kernel panics, which ends the VM too
}

func mountAreas() error {
	errs := []error{
		unix.Mount("dev", "/dev", "devtmpfs", 0, ""), unix.Mount("proc", "/proc", "proc", 0, ""),
		unix.Mount("sys", "/sys", "sysfs", 0, ""), unix.Mount("run", "/run", "tmpfs", 0, "mode=755"),
		os.WriteFile("/run/disk", nil, 0o600), os.Truncate("/run/disk", 8<<30),
	}
	modules, _ := filepath.Glob(machine.ModulesDir + "/*")
	for _, module := range modules {
		code, err := os.ReadFile(module)
		errs = append(errs, err, unix.InitModule(code, ""))
	}
	loop, err := volume.AttachLoop("/run/disk")
	if err := errors.Join(append(errs, err)...); err != nil {
		return err
	}
	_, err = volume.Mount(loop.Name(), true)
	return errors.Join(err, os.Chmod(machine.WorkspaceDir, 0o777))
}

func attach() (*bpf.Labeller, error) {
	labeller, err := bpf.Load()
	if err != nil {
		return nil, err
	}
	_, err = cell.Tracked(labeller)
	for _, dir := range []string{"/", "/dev", "/proc", "/run"} { // what a real job has of its own
		err = errors.Join(err, labeller.Know(dir, bpf.Area{Shared: true}))
	}
	return labeller, err
}

// work makes 1,000 files of 4 KiB in 20 folders, and then copies, searches, lists and deletes them.
const work = `set -e; mkdir tree; cd tree
for d in $(seq 20); do mkdir $d; for f in $(seq 50); do printf '%4095s\n' $f >$d/$f; done; done
cd ..; cp -r tree copy; grep -rl 49 copy >/dev/null; ls -lR copy >/dev/null; rm -r tree copy`

func compare() error {
	var with, without []time.Duration
	for range 11 {
		labeller, err := attach()
		if err != nil {
			return err
		}
		labelled, err1 := timeWork()
		labeller.Close()
		plain, err2 := timeWork()
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		with, without = append(with, labelled), append(without, plain)
	}
	log.Print("ms: ", median(with).Milliseconds(), " ", median(without).Milliseconds())
	return nil
}

func timeWork() (time.Duration, error) {
	debug.FreeOSMemory() // or loading the labeller would be paid for during the work
	unix.Sync()
	time.Sleep(500 * time.Millisecond) // for the kernel's deferred work
	cmd := exec.Command(machine.CellRoot+"/bin/sh", "-c", work)
	cmd.Dir, cmd.Env = machine.WorkspaceDir, []string{"PATH=" + machine.CellRoot + "/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: machine.FirstJobUID}}
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w: %s", err, out)
	}
	return time.Since(start), nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}
