package cell

import (
	"log"
	"slices"
	"sync"
)

// How many jobs are built ahead: of the usual shape, and of all others together.
const (
	readyUsual = 3
	readyOther = 3
)

var usual = shape{areas: true}

// A pool keeps a few jobs built ahead, so that starting one is cheap. Each runs
// one command and is never used again.
type pool struct {
	build   func(shape) (*shell, error)
	discard func(*shell)

	// building is held while a job is built ahead, and while none may be.
	building sync.Mutex

	mu    sync.Mutex
	ready []readyJob // the oldest first
}

type readyJob struct {
	shape shape
	shell *shell
}

// take returns a job of that shape, building one if none is ready.
func (p *pool) take(sh shape) (*shell, error) {
	if s := p.pop(func(r readyJob) bool { return r.shape == sh }); s != nil {
		return s, nil
	}
	return p.build(sh)
}

func (p *pool) pop(match func(readyJob) bool) *shell {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.ready, match)
	if i < 0 {
		return nil
	}
	s := p.ready[i].shell
	p.ready = slices.Delete(p.ready, i, i+1)
	return s
}

func (p *pool) count(match func(readyJob) bool) (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.ready {
		if match(r) {
			n++
		}
	}
	return n
}

// fill builds jobs of that shape ahead, in the background.
func (p *pool) fill(sh shape) {
	if sh.home != "" { // only the job that holds a home may have it mounted
		return
	}
	want := 1
	if sh == usual {
		want = readyUsual
	}
	go func() {
		p.building.Lock()
		defer p.building.Unlock()
		for p.count(func(r readyJob) bool { return r.shape == sh }) < want {
			s, err := p.build(sh)
			if err != nil {
				log.Print("cell: ", err)
				return
			}
			p.mu.Lock()
			p.ready = append(p.ready, readyJob{sh, s})
			p.mu.Unlock()
		}
		if other := func(r readyJob) bool { return r.shape != usual }; p.count(other) > readyOther {
			if s := p.pop(other); s != nil {
				p.discard(s)
			}
		}
	}()
}

// without discards the ready jobs, and builds none ahead until work returns.
func (p *pool) without(work func() error) error {
	defer p.fill(usual)
	p.building.Lock()
	defer p.building.Unlock()
	p.drop(func(readyJob) bool { return true })
	return work()
}

func (p *pool) drop(match func(readyJob) bool) {
	for s := p.pop(match); s != nil; s = p.pop(match) {
		p.discard(s)
	}
}
