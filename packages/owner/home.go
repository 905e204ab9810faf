// Package owner is the owner's side of the appliance: their keys, what they
// have pinned, and the connection on which they attest, unlock and make calls.
package owner

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"filippo.io/age"

	"bailey/packages/api"
	"bailey/packages/durable"
)

const (
	stateFile    = "owner.json"
	stateVersion = 1
)

// ErrNoAppliance says that the owner has not made an appliance.
var ErrNoAppliance = errors.New("there is no appliance yet: start one with `bailey run`")

// State is what the owner knows of their appliance. Change it with Home.Update.
type State struct {
	Address string `json:"address"` // HOST:PORT that leads to machine.TLSPort
	AppURL  string `json:"app_url"` // where a browser finds the app, such as http://127.0.0.1:8080
	Image   string `json:"image"`   // path of the UKI that the appliance should be running

	TPM         string `json:"tpm"`         // fingerprint of the pinned TPM
	Wrapped     []byte `json:"wrapped"`     // the pinned wrapped key
	Unlocks     int64  `json:"unlocks"`     // the disk's count at the last unlock
	Certificate []byte `json:"certificate"` // the gateway's; none until the volume has been open
	Checkpoint  []byte `json:"checkpoint"`  // the last one seen of the audit log
}

// stored is the format of the state file.
type stored struct {
	Version   int    `json:"version"`
	Identity  string `json:"identity"`   // age
	ClientKey []byte `json:"client_key"` // Ed25519 seed
	State
}

// A Home is the owner's folder.
type Home struct {
	Dir string
	State

	identity  *age.X25519Identity
	clientKey ed25519.PrivateKey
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
	h := &Home{Dir: dir}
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
	h := &Home{Dir: dir}
	return h, h.locked(func() error {
		err := h.load()
		if !errors.Is(err, ErrNoAppliance) {
			return err
		}
		if h.identity, err = age.GenerateX25519Identity(); err != nil {
			return err
		}
		if _, h.clientKey, err = ed25519.GenerateKey(rand.Reader); err != nil {
			return err
		}
		return h.save()
	})
}

// Update changes the state on disk, and keeps what other commands have changed meanwhile.
func (h *Home) Update(change func(*State)) error {
	return h.locked(func() error {
		if err := h.load(); err != nil {
			return err
		}
		change(&h.State)
		return h.save()
	})
}

// Public returns the contents of machine.OwnerFile.
func (h *Home) Public() []byte {
	data, _ := json.Marshal(api.Owner{ // strings and bytes always marshal
		Version:   api.OwnerVersion,
		Recipient: h.identity.Recipient().String(),
		ClientKey: ed25519.PublicKey(h.clientKey[ed25519.SeedSize:]),
	})
	return data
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
	identity, err := age.ParseX25519Identity(s.Identity)
	if syntaxErr != nil || err != nil || len(s.ClientKey) != ed25519.SeedSize {
		return fmt.Errorf("%s is damaged: put back a copy of it, or move it away, start the appliance and run `bailey unlock --recovery --enrol`", path)
	}
	h.State, h.identity, h.clientKey = s.State, identity, ed25519.NewKeyFromSeed(s.ClientKey)
	return nil
}

func (h *Home) save() error {
	data, err := json.MarshalIndent(stored{stateVersion, h.identity.String(), h.clientKey.Seed(), h.State}, "", "\t")
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(h.Dir, stateFile), data)
}
