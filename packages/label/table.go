package label

import (
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Slots is how many jobs can exist at once.
const Slots = 128

// TableSize is the size of a table in bytes.
const TableSize = Slots * int(unsafe.Sizeof(slot{}))

// slot is struct slot of bpf/labeller.c.
type slot struct {
	labels atomic.Uint64
	job    atomic.Uint64 // zero while free
	holds  atomic.Int64  // actions that wait for the owner
	_      uint64
}

// A Table is the memory in which the kernel, the supervisor and Sentinel
// share every job's labels.
type Table struct {
	slots *[Slots]slot
}

// NewTable returns a table that is shared with nobody.
func NewTable() *Table { return &Table{slots: new([Slots]slot)} }

// MapTable maps the table in f, for as long as the process lives.
func MapTable(f *os.File) (*Table, error) {
	mem, err := unix.Mmap(int(f.Fd()), 0, TableSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map the label table: %w", err)
	}
	return &Table{slots: (*[Slots]slot)(unsafe.Pointer(&mem[0]))}, nil
}

// An Entry is one job's place in a table.
type Entry struct {
	slot *slot
	job  uint64
}

// Entry returns the place of a job that has claimed slot n.
func (t *Table) Entry(n int, job uint64) Entry { return Entry{&t.slots[n], job} }

// Claim gives slot n to a job that starts with the given labels.
func (t *Table) Claim(n int, job uint64, labels Set) Entry {
	e := t.Entry(n, job)
	e.slot.labels.Store(uint64(labels))
	e.slot.holds.Store(0)
	e.slot.job.Store(job)
	return e
}

// Release frees the slot. Bytes of the job that are still on their way count
// as fully labelled from here on.
func (e Entry) Release() { e.slot.job.Store(0) }

func (e Entry) live() bool { return e.slot != nil && e.slot.job.Load() == e.job }

// Labels returns what the job has read so far.
func (e Entry) Labels() Set {
	if e.slot == nil {
		return All
	}
	labels := Set(e.slot.labels.Load())
	if !e.live() { // checked second: the labels may be those of the slot's next job
		return All
	}
	return labels
}

// Add labels the job. Call it before the job can see the data.
func (e Entry) Add(labels Set) {
	if e.live() {
		e.slot.labels.Or(uint64(labels))
	}
}

// Hold stops the job's time limit until release is called.
func (e Entry) Hold() (release func()) {
	add := func(n int64) {
		if e.live() {
			e.slot.holds.Add(n)
		}
	}
	add(1)
	return func() { add(-1) }
}

// Held reports whether the job waits for the owner.
func (e Entry) Held() bool { return e.slot.holds.Load() > 0 }

// DropHolds forgets the holds of a Sentinel that has died.
func (e Entry) DropHolds() { e.slot.holds.Store(0) }
