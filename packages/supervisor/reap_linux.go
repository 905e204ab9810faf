package main

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// reapOrphans collects the dead that nobody waits for. It must have the main
// thread to itself: the kernel hands orphans to that thread, while the children
// of gokrazy and of the cell belong to the threads that started them.
func reapOrphans() {
	for dead := []int(nil); ; time.Sleep(10 * time.Second) {
		// The children of a thread that has ended come here too, but their
		// owners take them long before the next round.
		for _, pid := range dead {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG|unix.WNOTHREAD, nil) // its owner may have
		}
		dead = deadChildren()
	}
}

// deadChildren lists the zombies of the calling thread, and leaves them be.
func deadChildren() (dead []int) {
	children, _ := os.ReadFile("/proc/thread-self/children") // /proc is not there at first
	for field := range strings.FieldsSeq(string(children)) {
		pid, _ := strconv.Atoi(field)
		var info unix.Siginfo
		if unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil && info.Signo != 0 {
			dead = append(dead, pid)
		}
	}
	return dead
}
