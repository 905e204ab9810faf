package backups

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"bailey/packages/machine"
)

func late(s *machine.Service) bool { return !s.Early }
func every(*machine.Service) bool  { return true }

// processes are held by descriptor, so that a signal never reaches a later one with the same number.
type processes []*os.Process

// find returns the processes of the launched services that match. Each has a uid of its own, and cannot fork.
func find(match func(*machine.Service) bool) (found processes, err error) {
	entries, err := os.ReadDir("/proc")
	for _, e := range entries {
		pid, notOne := strconv.Atoi(e.Name())
		if notOne != nil {
			continue
		}
		p, _ := os.FindProcess(pid) // it never fails on Linux
		if s := serviceOf(pid); s != nil && s != machine.Supervisor && match(s) {
			found = append(found, p)
		} else {
			_ = p.Release()
		}
	}
	return found, err
}

func serviceOf(pid int) *machine.Service {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // it may have ended
	_, rest, _ := bytes.Cut(status, []byte("\nUid:"))
	var uid int
	if _, err := fmt.Sscan(string(rest), &uid); err != nil {
		return nil
	}
	return machine.WithUID(uid)
}

const stopTime = time.Minute

// stop returns once no thread of those services is in the middle of a write. They
// must be resumed or killed, also after an error.
func stop(match func(*machine.Service) bool) (processes, error) {
	found, err := find(match)
	found.signal(unix.SIGSTOP)
	for start := time.Now(); err == nil && slices.ContainsFunc(found, moving); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > stopTime {
			err = errors.New("a service does not stand still: try again")
		}
	}
	return found, err
}

func moving(p *os.Process) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.Pid)) // the pattern is well formed
	return slices.ContainsFunc(threads, func(path string) bool {
		status, err := os.ReadFile(path)
		return err == nil && !bytes.Contains(status, []byte("\nState:\tT")) && !bytes.Contains(status, []byte("\nState:\tZ"))
	})
}

func kill(match func(*machine.Service) bool) error {
	found, err := find(match)
	found.signal(unix.SIGKILL)
	found.release()
	return err
}

func (ps processes) has(p *os.Process) bool {
	return slices.ContainsFunc(ps, func(other *os.Process) bool { return other.Pid == p.Pid })
}

func (ps processes) signal(s unix.Signal) {
	for _, p := range ps {
		_ = p.Signal(s) // it may have ended
	}
}

func (ps processes) resume() {
	ps.signal(unix.SIGCONT)
	ps.release()
}

func (ps processes) release() {
	for _, p := range ps {
		_ = p.Release()
	}
}
