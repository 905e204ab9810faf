// Package owner is the owner's side of the appliance: their keys, what they
// have pinned, and the connection on which they attest, unlock and make calls.
package owner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"filippo.io/age"

	"bailey/image/secureboot"
	"bailey/packages/attest"
	"bailey/packages/durable"
)

const (
	stateFile    = "owner.json"
	stateVersion = 2
)

// ErrNoAppliance says that the owner has not made an appliance.
var ErrNoAppliance = errors.New("there is no appliance yet: start one with `bailey run`")

// State is what the owner knows of their appliance. Change it with Home.Update.
type State struct {
	Address  string        `json:"address"`            // HOST:PORT that leads to machine.TLSPort
	AppURL   string        `json:"app_url"`            // where a browser finds the app, such as http://127.0.0.1:8080
	Image    string        `json:"image"`              // path of the UKI that the appliance should be running
	Followed *attest.Image `json:"followed,omitempty"` // takes its place after another computer has updated
	Next     *Staged       `json:"next,omitempty"`

	// Generation counts the releases that the owner has kept or written. It never
	// falls and never comes from the disk, so a retired release is never followed.
	Generation int64 `json:"generation,omitempty"`

	Config  string `json:"config,omitempty"`  // the file that the image was built from, if not the checkout's
	Offered int64  `json:"offered,omitempty"` // the date of the newest release that `bailey run` has come across

	Hosted     bool            `json:"hosted,omitempty"`      // it runs elsewhere, not under `bailey run`
	PC         bool            `json:"pc,omitempty"`          // and needs a PC's drivers
	SecureBoot *secureboot.Key `json:"secure_boot,omitempty"` // signs each image

	TPM         string          `json:"tpm"`               // fingerprint of the pinned TPM
	Drivers     []attest.Digest `json:"drivers,omitempty"` // that the firmware may run before the image
	Wrapped     []byte          `json:"wrapped"`           // the pinned wrapped key
	Unlocks     int64           `json:"unlocks"`           // the disk's count at the last unlock
	Certificate []byte          `json:"certificate"`       // the gateway's; none until the volume has been open
	Checkpoint  []byte          `json:"checkpoint"`        // the last one seen of the audit log
}

// stored is the format of the state file.
type stored struct {
	Version int `json:"version"`
	keys
	NextKeys *keys `json:"next_keys,omitempty"` // of the staged release
	State
}

// A Home is the owner's folder.
type Home struct {
	Dir string
	State

	// Passphrase asks the owner for the passphrase of something.
	Passphrase func(of string) (string, error)

	keys       keys
	nextKeys   *keys
	guards     map[Guard]keyPair              // that have been opened
	identities map[string]*age.X25519Identity // that a guard has given, by recipient
}

func newHome(dir string) *Home {
	return &Home{Dir: dir, guards: map[Guard]keyPair{}, identities: map[string]*age.X25519Identity{}}
}

// Dir returns $BAILEY_HOME, or else a folder in the user's config folder.
func Dir() (string, error) {
	if dir := os.Getenv("BAILEY_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("%w: set BAILEY_HOME to a folder for Bailey's keys", err)
	}
	return filepath.Join(config, "bailey"), nil
}

// Open reads the home in dir. If there is none, the error is ErrNoAppliance.
func Open(dir string) (*Home, error) {
	h := newHome(dir)
	if err := h.load(); err != nil {
		return nil, err
	}
	return h, nil
}

// Create is Open, but makes the owner's keys if dir has none.
func Create(dir string) (*Home, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	h := newHome(dir)
	return h, h.locked(func() error {
		err := h.load()
		if !errors.Is(err, ErrNoAppliance) {
			return err
		}
		if h.keys, err = h.newKeys(nil); err != nil {
			return err
		}
		return h.save()
	})
}

// Update changes the state on disk, and keeps what other commands have changed meanwhile.
func (h *Home) Update(change func(*State)) error { return h.change(func() { change(&h.State) }) }

func (h *Home) change(f func()) error {
	return h.locked(func() error {
		if err := h.load(); err != nil {
			return err
		}
		f()
		return h.save()
	})
}

// exclusively runs f on the latest state, while no other command unlocks, updates or changes the keys.
func (h *Home) exclusively(ctx context.Context, f func() error) error {
	lock, err := os.OpenFile(filepath.Join(h.Dir, "unlock.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	for {
		if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
		if err := pause(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	if err := errors.Join(err, h.load()); err != nil {
		return err
	}
	return f()
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// locked runs f as the only writer.
func (h *Home) locked(f func() error) error {
	dir, err := os.Open(h.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", h.Dir, err)
	}
	return f()
}

func (h *Home) load() error {
	path := filepath.Join(h.Dir, stateFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNoAppliance
	} else if err != nil {
		return err
	}
	var s stored
	syntaxErr := json.Unmarshal(data, &s)
	if s.Version > stateVersion {
		return fmt.Errorf("%s was written by a newer Bailey: update this one", path)
	}
	if s.Next == nil {
		s.NextKeys = nil
	}
	if syntaxErr != nil || s.check() != nil || s.Next != nil && (s.NextKeys == nil || s.NextKeys.check() != nil) {
		return fmt.Errorf("%s is damaged: put back a copy of it, or move it away, start the appliance and run `bailey unlock --recovery --enrol`", path)
	}
	h.State, h.keys, h.nextKeys = s.State, s.keys, s.NextKeys
	return nil
}

func (h *Home) save() error {
	data, err := json.MarshalIndent(stored{stateVersion, h.keys, h.nextKeys, h.State}, "", "\t")
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(h.Dir, stateFile), data)
}
