package cell

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"sync"
	"time"

	"bailey/packages/cell/plan"
	"bailey/packages/job"
	"bailey/packages/packet"
)

// run runs one job for caller. Its slot stays taken until the caller hangs up,
// so that the caller can read its labels after the last of its output.
func (c *Cell) run(caller *packet.Conn, spec *job.Spec, network bool, files []*os.File) error {
	if len(spec.Args) == 0 || len(files) < 3 {
		return errors.New("a job needs a command, an input and two outputs")
	}
	if err := c.feed.wait(); err != nil {
		return err
	}
	c.gate.RLock()
	leave := sync.OnceFunc(c.gate.RUnlock)
	defer leave()

	sh, err := c.shapeOf(spec)
	if err != nil {
		return err
	}
	homeLabels, closeHome, err := c.homes.open(spec.Home)
	if err != nil {
		return err
	}
	s, err := c.pool.take(sh)
	if err != nil {
		closeHome(homeLabels)
		return err
	}
	defer c.release(s)
	if !network {
		packet.CloseAll(s.network) // with no listener, every connection is refused
	}
	s.info.Origin = spec.Origin
	s.entry.Add(spec.Labels | homeLabels)
	finish := sync.OnceFunc(func() {
		c.mu.Lock()
		delete(c.running, s)
		c.mu.Unlock()
		c.feed.remove(s)
		s.dismantle()
		closeHome(s.entry.Labels())
		leave()
	})
	defer finish()
	if err := c.start(s, spec, files); err != nil {
		return err
	}
	_ = caller.Send(job.Reply{Started: &s.info}) // obey notices a caller that is gone
	if network {
		c.feed.add(s)
	}

	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		s.obey(caller)
	}()
	// Building the next job would slow a short one down.
	refill := time.AfterFunc(20*time.Millisecond, func() { c.pool.fill(sh) })
	exit := c.await(s, cmp.Or(spec.Limit, job.DefaultLimit))
	if spec.Home != "" {
		finish() // the caller's next job may want the home
	}
	_ = caller.Send(job.Reply{Exit: &exit})
	refill.Reset(200 * time.Microsecond)
	finish()
	<-hungUp
	return nil
}

// start gives s its command, and closes files.
func (c *Cell) start(s *shell, spec *job.Spec, files []*os.File) error {
	defer packet.CloseAll(files)
	for _, f := range files {
		// The labeller sees what a job opens, not what it is handed.
		info, err := f.Stat()
		if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
			return errors.New("a job can be handed only pipes and sockets")
		}
		if err := f.Chown(s.uid(), s.uid()); err != nil { // or it could not open /dev/stdout
			return err
		}
	}
	if err := c.admit(s); err != nil {
		return err
	}
	return s.control.Send(plan.Command{Args: spec.Args, Env: append(s.env, spec.Env...), Dir: cmp.Or(spec.Dir, "/tmp")}, files...)
}

func (c *Cell) admit(s *shell) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return errClosed
	case c.frozen && s.info.Kind == job.Exec:
		return errors.New("the agent is paused: `bailey resume` lets jobs run again")
	case c.frozen:
		if err := s.cgroup.freeze(true); err != nil {
			return err
		}
	}
	c.running[s] = true
	return nil
}

// obey serves the job's caller until it hangs up, which kills the job.
func (s *shell) obey(caller *packet.Conn) {
	defer s.kill("its caller hung up")
	for {
		var request job.Request
		files, err := caller.Receive(&request)
		packet.CloseAll(files)
		switch {
		case err != nil:
			return
		case request.Kill:
			s.kill("it was stopped")
		default:
			s.entry.Add(request.Add)
			labels := s.entry.Labels()
			if caller.Send(job.Reply{Labels: &labels}) != nil {
				return
			}
		}
	}
}

// await returns when the job's command has ended, by itself or at its limit.
func (c *Cell) await(s *shell, limit time.Duration) job.Exit {
	ended := make(chan struct{})
	defer close(ended)
	go c.limit(s, limit, ended)

	var exit job.Exit
	files, err := s.control.Receive(&exit)
	packet.CloseAll(files)
	switch reason := s.killed.Load(); {
	case err == nil:
		return exit
	case reason != nil:
		return job.Exit{Code: 137, Reason: *reason}
	case s.cgroup.ranOutOfMemory():
		return job.Exit{Code: 137, Reason: fmt.Sprintf("it needed more than its %d MiB of memory", c.jobMemory()>>20)}
	}
	log.Print("cell: a job's first process died: ", err)
	return job.Exit{Code: 137, Reason: "its first process died"}
}

// limit kills s when it has run for limit. Time at a card or paused is free.
func (c *Cell) limit(s *shell, limit time.Duration, ended <-chan struct{}) {
	step := max(min(time.Second, limit/4), time.Millisecond)
	tick := time.NewTicker(step)
	defer tick.Stop()
	for used := time.Duration(0); used < limit; {
		select {
		case <-ended:
			return
		case <-tick.C:
		}
		c.mu.Lock()
		if !c.frozen && !s.entry.Held() {
			used += step
		}
		c.mu.Unlock()
	}
	s.kill(fmt.Sprintf("it ran for more than %v", limit))
}
