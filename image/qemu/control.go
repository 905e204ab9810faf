package qemu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"bailey/packages/machine"
)

// Running reports whether the machine is powered on.
func (vm VM) Running() bool {
	_, held := lockHolder(vm.path(pidFile))
	return held
}

// lockHolder asks the kernel who has a file locked. Unlike a number in a file,
// the answer is never a stranger that was given a dead process's id.
func lockHolder(path string) (pid int, held bool) {
	f, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	defer f.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if unix.FcntlFlock(f.Fd(), unix.F_GETLK, &lock) != nil {
		return 0, false
	}
	return int(lock.Pid), lock.Type != unix.F_UNLCK
}

// WaitOnline returns once the machine has its network address, and fails as
// soon as it is plain that it will not.
func (vm VM) WaitOnline(ctx context.Context) error {
	return poll(ctx, func() (bool, error) {
		if !vm.Running() {
			return false, vm.exitError()
		}
		console, err := os.ReadFile(vm.Console())
		if bytes.Contains(console, []byte(machine.ConsoleOnline)) {
			return true, nil
		}
		for _, sign := range []string{machine.ConsoleFailed, "Kernel panic", "BdsDxe: failed to"} {
			if i := bytes.Index(console, []byte(sign)); i >= 0 {
				if line, _, whole := bytes.Cut(console[i:], []byte("\n")); whole {
					return false, fmt.Errorf("%s (`bailey logs console` has the rest)", bytes.TrimSpace(line))
				}
			}
		}
		return false, err
	})
}

func (vm VM) exitError() error {
	log, _ := os.ReadFile(vm.path(logFile)) // without it the message is only shorter
	return fmt.Errorf("QEMU has ended (see `bailey doctor` and `bailey logs console`)\n%s", bytes.TrimSpace(log))
}

// Stop presses the power button until the machine has shut down. A machine
// that is still booting does not hear the first press.
func (vm VM) Stop(ctx context.Context) error {
	var pressed time.Time
	return poll(ctx, func() (bool, error) {
		if !vm.Running() {
			return true, vm.Kill(ctx)
		}
		if time.Since(pressed) < time.Second {
			return false, nil
		}
		pressed = time.Now()
		if err := vm.monitor("system_powerdown"); err != nil && vm.Running() {
			return false, err
		}
		return false, nil
	})
}

func (vm VM) monitor(command string) error {
	// Opened for reading too, the pipe neither blocks nor raises SIGPIPE if QEMU has just ended.
	f, err := os.OpenFile(vm.path(monitorPipe+".in"), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, command)
	return errors.Join(err, f.Close())
}

// Kill cuts the power. What the guest had flushed is on the host's disk.
func (vm VM) Kill(ctx context.Context) error {
	return poll(ctx, func() (bool, error) {
		for _, lock := range []string{pidFile, tpmLock} {
			pid, held := lockHolder(vm.path(lock))
			if !held {
				continue
			}
			if pid <= 0 {
				return false, errors.New("the machine was started in another container: stop it from there")
			}
			if err := unix.Kill(pid, unix.SIGKILL); !errors.Is(err, unix.ESRCH) {
				return false, err
			}
			return false, nil
		}
		return true, nil
	})
}
