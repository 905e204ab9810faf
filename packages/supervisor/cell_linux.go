package main

import (
	"log"
	"sync"

	"golang.org/x/sys/unix"

	"bailey/bpf"
	"bailey/packages/cell"
	"bailey/packages/label"
	"bailey/packages/supervisor/hosting"
)

// loadLabeller is first called while the machine waits to be unlocked. It keeps
// the labeller reachable, and so attached.
var loadLabeller = sync.OnceValues(bpf.Load)

// servicesMemory is kept from the jobs, for the kernel and the services.
const servicesMemory = 256 << 20

func (s *supervisor) startCell() error {
	var labels cell.Labels
	labeller, err := loadLabeller()
	if err == nil {
		labels, err = cell.Tracked(labeller)
	}
	if err != nil {
		log.Printf("the labeller does not work, so every job counts as fully labelled: %v", err)
		s.unlabelled.Store(new(err.Error()))
		if labels, err = cell.Untracked(label.All); err != nil {
			return err
		}
		if labeller != nil { // it is attached, and refuses what it is not told of
			labels.Know = labeller.Know
		}
	}
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return err
	}
	memory := info.Totalram - min(servicesMemory+info.Totalram/8, info.Totalram/3*2)
	return hosting.Start(s.mux, s.volume, cell.Config{Labels: labels, Cgroup: "/sys/fs/cgroup/cell", Memory: memory})
}
