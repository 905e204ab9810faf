package cell

import (
	"errors"
	"os"
	"sync"
	"time"

	"bailey/packages/job"
	"bailey/packages/packet"
)

// patience is how long the cell waits for Sentinel to start or to listen.
const patience = 30 * time.Second

// A feed hands each job's network to Sentinel, and again after a restart. With
// no Sentinel, connections wait in the listeners, and nothing reads them.
type feed struct {
	ready     chan struct{} // closed once jobs have a certificate authority to trust
	readyOnce sync.Once

	mu       sync.Mutex
	sentinel *packet.Conn
	jobs     map[*shell]bool
}

func (f *feed) wait() error {
	select {
	case <-f.ready:
		return nil
	case <-time.After(patience):
		return errors.New("no job can run before Sentinel does: see `bailey logs sentinel`")
	}
}

// serve feeds one Sentinel for as long as it lives.
func (f *feed) serve(sentinel *packet.Conn, ca []byte, table *os.File) error {
	// Jobs have this very file mounted, so it is written in place.
	if old, _ := os.ReadFile(skeleton + job.CAFile); string(old) != string(ca) {
		if err := os.WriteFile(skeleton+job.CAFile, ca, 0o644); err != nil {
			return err
		}
	}
	f.readyOnce.Do(func() { close(f.ready) })

	f.mu.Lock()
	f.sentinel = sentinel
	f.send(job.Reply{}, table)
	for s := range f.jobs {
		s.entry.DropHolds()
		f.announce(s)
	}
	f.mu.Unlock()

	files, _ := sentinel.Receive(new(job.Request)) // it says no more, so this waits for its end
	packet.CloseAll(files)
	return nil
}

func (f *feed) add(s *shell) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.jobs[s] = true
	f.announce(s)
}

func (f *feed) remove(s *shell) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.jobs[s] {
		delete(f.jobs, s)
		f.send(job.Reply{Ended: s.info.ID})
	}
}

func (f *feed) announce(s *shell) {
	f.send(job.Reply{Started: &s.info, Slot: s.slot}, s.network...)
}

// send hangs up on a Sentinel that does not listen, which makes it restart. f.mu is held.
func (f *feed) send(reply job.Reply, files ...*os.File) {
	if f.sentinel == nil {
		return
	}
	stuck := time.AfterFunc(patience, f.sentinel.Close)
	defer stuck.Stop()
	if f.sentinel.Send(reply, files...) != nil {
		f.sentinel.Close()
		f.sentinel = nil
	}
}
