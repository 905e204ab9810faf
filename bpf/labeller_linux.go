// Package bpf holds the appliance's eBPF programs: the labeller, and the
// steering that leads a job's connections to Sentinel.
package bpf

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"bailey/packages/label"
)

//go:generate clang-14 -target bpfel -mcpu=v3 -O2 -g -Wall -Werror -fdebug-compilation-dir=. -I/usr/include/x86_64-linux-gnu -c labeller.c -o labeller.o
//go:generate llvm-strip-14 -g labeller.o

//go:embed labeller.o
var labellerObject []byte

// An Area is a file system that jobs may use.
type Area struct {
	Labels label.Set // given to a job that touches it
	Shared bool      // clean and private jobs both see it, so they may not lock or watch its files
}

// A Labeller is the attached LSM programs. They stay for as long as it is reachable.
type Labeller struct {
	// Table is the kernel's label table, for label.MapTable.
	Table *os.File

	objects *ebpf.Collection
	links   []link.Link
}

// Load attaches the labeller. From then on a job can use no file system that
// was not passed to Know.
func Load() (*Labeller, error) {
	spec, err := ebpf.LoadCollectionSpecFromReader(bytes.NewReader(labellerObject))
	if err != nil {
		return nil, err
	}
	l := &Labeller{}
	if l.objects, err = ebpf.NewCollection(spec); err != nil {
		return nil, fmt.Errorf("load the labeller: %w", err)
	}
	for name, program := range l.objects.Programs {
		attached, err := link.AttachLSM(link.LSMOptions{Program: program})
		if err != nil {
			return nil, fmt.Errorf("attach the labeller's %s: %w", name, err)
		}
		l.links = append(l.links, attached)
	}
	fd, err := unix.FcntlInt(uintptr(l.objects.Maps["slots"].FD()), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	l.Table = os.NewFile(uintptr(fd), "labels")
	return l, nil
}

// Know lets jobs use the file system that holds path.
func (l *Labeller) Know(path string, area Area) error {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		return &os.PathError{Op: "stat", Path: path, Err: err}
	}
	value := [2]uint64{uint64(area.Labels)}
	if area.Shared {
		value[1] = 1
	}
	return l.objects.Maps["areas"].Put(unix.Major(st.Dev)<<20|unix.Minor(st.Dev), value) // the kernel's own dev_t
}

// Close detaches the labeller.
func (l *Labeller) Close() {
	for _, attached := range l.links {
		attached.Close()
	}
	l.Table.Close()
	l.objects.Close()
}
