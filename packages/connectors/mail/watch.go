package mail

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"bailey/packages/api"
	"bailey/packages/durable"
	"bailey/packages/ipc"
	"bailey/packages/label"
)

// tolerated is how many failures in a row the owner does not hear of.
const tolerated = 3

// A position is how far an inbox has been announced.
type position struct {
	Version  int      `json:"version"`
	Validity uint32   `json:"validity"`
	Last     imap.UID `json:"last"`
}

func (s *service) idleTime() time.Duration { return 4 * s.Patience }

func (s *service) positionFile(name string) string {
	return filepath.Join(s.Dir, "inbox-"+name+".json")
}

func (s *service) watchAll() {
	all, err := ipc.Retry(s.life, func() ([]*mailbox, error) { return s.book.All(s.life) })
	if err != nil {
		log.Print("read the accounts: ", err)
	}
	for _, a := range all {
		s.rewatch(a.Name)
	}
}

// rewatch ends an account's watcher, and starts a new one if the account wants one.
func (s *service) rewatch(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stop := s.watchers[name]; stop != nil {
		stop()
		delete(s.watchers, name)
	}
	a, err := s.book.Get(s.life, name)
	if err != nil || !a.Watch {
		_ = os.Remove(s.positionFile(name)) // there may be none
		return
	}
	ctx, cancel := context.WithCancel(s.life)
	ended := make(chan struct{})
	s.watchers[name] = func() { cancel(); <-ended }
	go func() {
		defer close(ended)
		s.watch(ctx, a)
	}()
}

// watch announces new mail until ctx ends, and waits longer after each failure.
func (s *service) watch(ctx context.Context, a *mailbox) {
	for failures := 0; ctx.Err() == nil; failures++ {
		err := s.follow(ctx, a, func() {
			failures = 0
			a.Report(ctx, "")
		})
		wait := s.Patience / 16 << min(failures, 7)
		t, known := errors.AsType[*trouble](err)
		if known && t.lasting {
			wait = 30 * s.Patience
		}
		if known && (t.lasting || failures >= tolerated) {
			_ = report(ctx, a, err) // only the owner is told
		} else if !known && failures == tolerated {
			log.Print("watch an inbox: ", a.HideError(err))
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}

// follow watches the inbox for as long as one connection lasts.
func (s *service) follow(ctx context.Context, a *mailbox, working func()) error {
	news := make(chan struct{}, 1)
	c, err := s.login(ctx, a, &imapclient.UnilateralDataHandler{Mailbox: func(*imapclient.UnilateralDataMailbox) {
		select {
		case news <- struct{}{}:
		default:
		}
	}})
	if err != nil {
		return err
	}
	defer c.Close()
	p, err := c.resume()
	for err == nil {
		if err = c.announce(ctx, &p); err == nil {
			working()
			err = c.await(news)
		}
	}
	return err
}

// resume opens the inbox. In one that is new to it, or renumbered, all that is there counts as old.
func (c *session) resume() (p position, _ error) {
	data, err := c.open(inbox, true)
	if err != nil {
		return p, err
	}
	stored, err := os.ReadFile(c.service.positionFile(c.account.Name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return p, err
	case json.Unmarshal(stored, &p) != nil || p.Version != 1:
		return p, &trouble{"its record of new mail is damaged, or from a newer Bailey. Update, or remove the account and connect it again", fs.ErrInvalid, true}
	case p.Validity == data.UIDValidity:
		return p, nil
	}
	if p = (position{Version: 1, Validity: data.UIDValidity}); data.UIDNext > 0 {
		p.Last = data.UIDNext - 1
	} else if uids, err := c.find(&imap.SearchCriteria{}); err != nil {
		return p, err
	} else if len(uids) > 0 {
		p.Last = uids[0]
	}
	return p, c.save(p)
}

func (c *session) save(p position) error {
	data, _ := json.Marshal(p) // numbers always encode
	return durable.WriteFile(c.service.positionFile(c.account.Name), data)
}

// announce reports each message after p. After a crash it may repeat one, under the same key.
func (c *session) announce(ctx context.Context, p *position) error {
	uids, err := c.find(&imap.SearchCriteria{UID: []imap.UIDSet{{{Start: p.Last + 1}}}})
	if err != nil {
		return err
	}
	uids = slices.DeleteFunc(uids, func(uid imap.UID) bool { return uid <= p.Last }) // N:* always holds the last message
	slices.Reverse(uids)
	for batch := range slices.Chunk(uids, batchSize) {
		found, err := c.fetch(ctx, batch, glance, 0)
		if err != nil {
			return err
		}
		for _, m := range slices.Backward(found) {
			t := api.Trigger{Account: m.Account, Key: m.String(), Text: c.account.Hide("New mail.\n" + m.entry()), Labels: label.Mail}
			if _, err := api.ReportTrigger.Do(ctx, c.service.Services, t); err != nil {
				return err
			}
			p.Last = m.UID
			if err := c.save(*p); err != nil {
				return err
			}
		}
	}
	return nil
}

// await returns when there may be news. A server that went mute fails it, since it must answer the end of each wait.
func (c *session) await(news <-chan struct{}) error {
	wait := func(d time.Duration) {
		select {
		case <-news:
		case <-c.Closed():
		case <-time.After(d):
		}
	}
	if !c.Caps().Has(imap.CapIdle) {
		wait(c.service.Patience)
		return c.Noop().Wait()
	}
	idle, err := c.Idle()
	if err != nil {
		return err
	}
	wait(c.service.idleTime())
	return errors.Join(idle.Close(), idle.Wait())
}
