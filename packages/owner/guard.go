package owner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
	"filippo.io/age/plugin"

	"bailey/packages/vault/wrap"
)

// A Guard is what the owner's identity is encrypted to on their computer. The
// appliance knows nothing of it, so it can be anything that age can use.
type Guard struct {
	// File holds an age identity: a plain one, one under a passphrase, or a plugin's. Without it, the guard is a passphrase.
	File string `json:"file,omitempty"`
}

func (g Guard) String() string {
	if g.File == "" {
		return "the passphrase"
	}
	return g.File
}

type keyPair struct {
	identity  age.Identity
	recipient age.Recipient
}

// Guard returns the guard, or nil if the identity lies in plain.
func (h *Home) Guard() *Guard { return h.keys.Guard }

// OpenKey asks the guard now, so that no later unlock has to.
func (h *Home) OpenKey() error {
	_, err := h.identity(h.keys)
	return err
}

// Protect puts the identity under a guard, or with nil under none. From then on, passphrase takes the place of h.Passphrase.
func (h *Home) Protect(ctx context.Context, guard *Guard, passphrase func(of string) (string, error)) error {
	return h.exclusively(ctx, func() error {
		if h.Next != nil {
			return errors.New("an update is unfinished: run `bailey update` first")
		}
		id, err := h.identity(h.keys)
		if err != nil {
			return err
		}
		clear(h.guards)
		h.Passphrase = passphrase
		k, err := h.withIdentity(h.keys, id, guard)
		if err != nil {
			return err
		}
		return h.change(func() { h.keys = k })
	})
}

func (h *Home) openGuard(g Guard) (pair keyPair, err error) {
	if pair, ok := h.guards[g]; ok {
		return pair, nil
	}
	if g.File == "" {
		pair, err = h.askPassphrase("your key")
	} else if pair, err = h.readIdentity(g.File); err != nil {
		err = fmt.Errorf("read the age identity in %s: %w", g.File, err)
	}
	if err == nil {
		h.guards[g] = pair
	}
	return pair, err
}

func (h *Home) askPassphrase(of string) (keyPair, error) {
	if h.Passphrase == nil {
		return keyPair{}, fmt.Errorf("%s needs a passphrase: run `bailey unlock`", of)
	}
	passphrase, err := h.Passphrase(of)
	if err != nil {
		return keyPair{}, err
	}
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return keyPair{}, err
	}
	recipient, err := age.NewScryptRecipient(passphrase)
	return keyPair{identity, recipient}, err
}

// readIdentity takes the first identity of a file, as `age -i` would read it.
func (h *Home) readIdentity(file string) (keyPair, error) {
	data, err := os.ReadFile(file)
	if err == nil && bytes.HasPrefix(bytes.TrimSpace(data), []byte(armor.Header)) {
		data, err = io.ReadAll(armor.NewReader(bytes.NewReader(data)))
	}
	if err == nil && bytes.HasPrefix(data, []byte("age-encryption.org/")) {
		var pair keyPair
		if pair, err = h.askPassphrase(file); err == nil {
			data, err = wrap.From(data, pair.identity)
		}
	}
	if err != nil {
		return keyPair{}, err
	}
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return parseIdentity(line)
		}
	}
	return keyPair{}, errors.New("there is none: make one with age-keygen, or with your plugin")
}

func parseIdentity(text string) (keyPair, error) {
	switch {
	case strings.HasPrefix(text, "AGE-PLUGIN-"):
		say := log.New(os.Stderr, "", 0).Printf
		id, err := plugin.NewIdentity(text, plugin.NewTerminalUI(say, say))
		if err != nil {
			return keyPair{}, err
		}
		return keyPair{id, id.Recipient()}, nil
	case strings.HasPrefix(text, "AGE-SECRET-KEY-PQ-"):
		id, err := age.ParseHybridIdentity(text)
		if err != nil {
			return keyPair{}, err
		}
		return keyPair{id, id.Recipient()}, nil
	}
	id, err := age.ParseX25519Identity(text)
	if err != nil {
		return keyPair{}, errors.New("it is not one: make one with age-keygen, or with your plugin")
	}
	return keyPair{id, id.Recipient()}, nil
}
