package confine

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"

	"bailey/packages/machine"
)

// Job confines a job's first process once it has built the job's namespaces.
// Only a browser's job may nest more, for Chromium's own sandbox.
func Job(browser bool) error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var none [2]unix.CapUserData
	if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0); errno != 0 {
		return fmt.Errorf("drop capabilities: %w", errno)
	}
	if unix.Chroot("/") == nil || unix.Sethostname([]byte("unconfined")) == nil {
		return errors.New("capabilities work after they were dropped")
	}
	// The job's other processes must not reach this one's descriptors through /proc.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if browser {
		return filter(sandboxes)
	}
	return filter(processes)
}

// Service turns a root process into s. The caller must be locked to its
// thread and exec from it, because a network namespace is a thread's.
func Service(s *machine.Service) error {
	if !keepsNetwork(s, machine.OnTrial()) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("leave the network: %w", err)
		}
	}
	if err := restrict(paths(s)...); err != nil {
		return fmt.Errorf("restrict files: %w", err)
	}
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(s.UID), syscall.Setuid(s.UID)); err != nil {
		return fmt.Errorf("become uid %d: %w", s.UID, err)
	}
	if syscall.Setuid(0) == nil {
		return errors.New("root came back after it was dropped")
	}
	return filter(threads)
}

// keepsNetwork leaves a release on trial only the gateway's listener: what it sent, it would forget having sent.
func keepsNetwork(s *machine.Service, onTrial bool) bool { return s.Network && (s.Early || !onTrial) }

// restrict allows only these files, and no signal or abstract socket of another
// process. It must be one ruleset: a second one, even if it names no file right,
// would refuse every move between folders.
func restrict(rules ...landlock.Rule) error {
	return landlock.Config{HandledAccessFS: landlock.V6.HandledAccessFS, Scoped: landlock.V6.Scoped}.Restrict(rules...)
}

// paths is all of the file system that s can open.
func paths(s *machine.Service) []landlock.Rule {
	rules := []landlock.Rule{
		landlock.ROFiles(append([]string{machine.Services, machine.LockedFile}, s.Read...)...),
		landlock.RODirs("/etc"),
	}
	for _, path := range append([]string{s.Dir(), os.DevNull}, s.Write...) {
		rules = append(rules, writable(path))
	}
	return rules
}

func writable(path string) landlock.Rule {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return landlock.RWDirs(path).WithRefer()
	}
	return landlock.RWFiles(path).WithIoctlDev()
}
