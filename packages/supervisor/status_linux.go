package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

func (s *supervisor) status(context.Context, ipc.None) (api.Machine, error) {
	version, err1 := os.ReadFile(machine.VersionFile)
	released, err2 := os.ReadFile(machine.ReleasedFile)
	if err := errors.Join(err1, err2); err != nil {
		return api.Machine{}, err
	}
	total, available := procBytes("/proc/meminfo", "MemTotal:"), procBytes("/proc/meminfo", "MemAvailable:")
	m := api.Machine{
		Version:  string(version),
		Released: machine.ParseReleased(string(released)),
		Locked:   !s.open.Load(),
		Uptime:   uptime().Seconds(),
		Memory:   api.Space{Name: "memory", Used: total - available, Total: total},
	}
	if why := s.unlabelled.Load(); why != nil {
		m.Labeller = *why
	}
	if !m.Locked {
		m.Disk = []api.Space{space("volume", machine.Perm), space("files", machine.FilesDir), space("workspace", machine.WorkspaceDir)}
	}
	for _, name := range serviceNames() {
		p, err := processOf(name)
		if err != nil {
			return m, err
		}
		memory := procBytes(filepath.Join("/proc", fmt.Sprint(p.Pid), "status"), "RssAnon:") // the dead have none
		m.Services = append(m.Services, api.ServiceStatus{Name: name, Running: memory > 0, PID: p.Pid, Started: p.StartTime, Memory: memory})
	}
	return m, nil
}

// procBytes reads a figure in kB from a file in /proc. It is 0 if there is none.
func procBytes(file, field string) uint64 {
	data, _ := os.ReadFile(file)
	_, rest, _ := strings.Cut(string(data), field)
	var kB uint64
	_, _ = fmt.Sscan(rest, &kB)
	return kB << 10
}

// space is all zeros if dir cannot be asked.
func space(name, dir string) api.Space {
	var fs unix.Statfs_t
	_ = unix.Statfs(dir, &fs)
	return api.Space{Name: name, Used: (fs.Blocks - fs.Bfree) * uint64(fs.Bsize), Total: fs.Blocks * uint64(fs.Bsize)}
}
