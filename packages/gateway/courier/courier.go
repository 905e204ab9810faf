// Package courier carries the main chat and word of new cards to the owner's
// phone, by Web Push and the messengers, and brings in what they write there.
// It runs in the gateway, which alone may speak for the owner. Every send is a
// connector's action that Sentinel decides and records.
package courier

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

const (
	push      = "push"
	syncEvery = time.Minute
	syncTime  = 30 * time.Second
)

// Config is what a courier works with.
type Config struct {
	Services   *ipc.Client
	Dir        string                    // holds how far each outlet has got
	AppURL     func() string             // for the link to a card; "" if there is none
	Subscribed func(account string) bool // whether a push account's login is still held
	// PushChanged is called after the push accounts have changed, and once at the start. It may be nil.
	PushChanged func(context.Context) error
}

// A Courier has an outlet for each connected way to the owner.
type Courier struct {
	Config

	syncing sync.Mutex      // guards life and told, and is held while the accounts change
	life    context.Context // nil until Run
	told    []string        // the push accounts at the last PushChanged; nil before the first

	mu       sync.Mutex // guards the rest
	outlets  map[string]*outlet
	accounts []string // of push
}

// New returns a courier that sends nothing until it runs.
func New(c Config) *Courier { return &Courier{Config: c, outlets: map[string]*outlet{}} }

// Run works until ctx ends.
func (c *Courier) Run(ctx context.Context) {
	c.syncing.Lock()
	c.life = ctx
	c.syncing.Unlock()
	for ctx.Err() == nil {
		c.Sync(ctx)
		sleep(ctx, syncEvery, nil)
	}
	for _, kind := range kinds {
		if o := c.outlet(kind); o != nil {
			o.stop()
		}
	}
}

var kinds = []string{push, api.Telegram.Kind, api.WhatsApp.Kind}

// Sync catches up with accounts and logins that have changed. Run repeats what fails.
func (c *Courier) Sync(ctx context.Context) {
	if err := c.sync(ctx, func(string) bool { return false }); err != nil && ctx.Err() == nil {
		log.Print("follow the ways to the owner's phone: ", err)
	}
}

// Changed is Sync after an account of that kind was connected or removed. What
// was under way for the old account, such as a long poll, ends.
func (c *Courier) Changed(ctx context.Context, kind string) {
	c.syncing.Lock()
	if o := c.outlet(kind); o != nil {
		o.stop()
		c.setOutlet(kind, nil)
	}
	c.syncing.Unlock()
	c.Sync(ctx)
}

// Wake has what waits for another try go now.
func (c *Courier) Wake() {
	for _, kind := range kinds {
		if o := c.outlet(kind); o != nil {
			o.wake()
		}
	}
}

// sync also removes the push accounts that are unwanted.
func (c *Courier) sync(ctx context.Context, unwanted func(account string) bool) error {
	c.syncing.Lock()
	defer c.syncing.Unlock()
	if c.life == nil || c.life.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, syncTime)
	defer cancel()
	all, err := api.Connections.Do(ctx, c.Services, ipc.None{})
	if err != nil {
		return err
	}
	connected, accounts := map[string]bool{}, []string{}
	for _, a := range all {
		if a.Kind == push && (unwanted(a.Name) || !c.Subscribed(a.Name)) {
			if _, err := api.Disconnect.Do(ctx, c.Services, a); err != nil {
				return err
			}
		} else if connected[a.Kind] = true; a.Kind == push {
			accounts = append(accounts, a.Name)
		}
	}
	c.mu.Lock()
	c.accounts = accounts
	c.mu.Unlock()
	for _, kind := range kinds {
		if err := c.keep(ctx, kind, connected[kind]); err != nil {
			return err
		}
	}
	if c.PushChanged != nil && (c.told == nil || !slices.Equal(c.told, accounts)) {
		c.told = accounts
		if err := c.PushChanged(ctx); err != nil { // pushes work all the same
			c.told = nil
			log.Print("follow a change of the push accounts: ", err)
		}
	}
	return nil
}

// keep starts or stops an outlet. It needs c.syncing.
func (c *Courier) keep(ctx context.Context, kind string, connected bool) (err error) {
	o, path := c.outlet(kind), filepath.Join(c.Dir, kind+".json")
	switch {
	case connected && o == nil:
		o, err = c.start(ctx, kind, path)
	case !connected:
		if o != nil {
			o.stop()
		}
		o, err = nil, os.RemoveAll(path) // a later account gets nothing from before its time
	}
	c.setOutlet(kind, o)
	return err
}

func (c *Courier) setOutlet(kind string, o *outlet) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outlets[kind] = o
}

func (c *Courier) outlet(kind string) *outlet {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outlets[kind]
}

func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
}
