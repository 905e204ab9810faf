package owner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

// Options are the owner's choices for an unlock.
type Options struct {
	Wait        bool   // keep trying until the machine answers
	RecoveryKey string // open with this, and seal the volume key again
	Enrol       bool   // accept a TPM that is not pinned, or a blank disk in place of the pinned one
	Older       bool   // accept an older copy of the disk

	// Show puts a new volume's recovery key before the owner. The volume is made
	// only after it has succeeded; without it, none is made.
	Show func(recoveryKey string) error
}

// A Result says how an unlock went.
type Result struct {
	TPM         string `json:"tpm"`                    // its fingerprint
	NewTPM      bool   `json:"new_tpm"`                // it was trusted on first use
	WasOpen     bool   `json:"was_open"`               // there was nothing to unlock
	RecoveryKey string `json:"recovery_key,omitempty"` // only when a volume was made
}

// Unlock checks the machine, enrols it if it is new, and opens its volume. No
// key leaves this computer before every check has passed.
func (h *Home) Unlock(ctx context.Context, opts Options) (Result, error) {
	if opts.RecoveryKey != "" {
		opts.RecoveryKey = strings.ToUpper(strings.Join(strings.Fields(opts.RecoveryKey), ""))
		if _, err := age.ParseX25519Identity(opts.RecoveryKey); err != nil {
			return Result{}, errors.New("that is not a recovery key, or it has a typing mistake: it starts with AGE-SECRET-KEY-1 and has 74 characters")
		}
	}
	s, err := h.attest(ctx, opts.Wait)
	if err != nil {
		return Result{}, err
	}
	defer s.conn.Close()
	if err := h.admit(s, opts); err != nil {
		return Result{}, err
	}
	result := Result{TPM: s.tpm, NewTPM: s.tpm != h.TPM, WasOpen: s.Open}
	if s.Wrapped == nil {
		if result.RecoveryKey, err = h.enrol(ctx, s, opts.Show); err != nil {
			return Result{}, err
		}
	}
	return result, h.open(ctx, s, opts.RecoveryKey)
}

// admit holds an attested machine against the pins.
func (h *Home) admit(s *session, opts Options) error {
	blank, recovering := s.Wrapped == nil, opts.RecoveryKey != ""
	switch {
	case h.TPM != "" && s.tpm != h.TPM && !opts.Enrol:
		return fmt.Errorf("this machine's TPM (%s) is not the one that you enrolled (%s), so no key was sent. If you replaced or reset it yourself, run `bailey unlock --recovery --enrol`", s.tpm, h.TPM)
	case s.Damage != "":
		return errors.New(s.Damage)
	case blank && recovering:
		return errors.New("this disk is blank, so there is nothing to recover: put your own disk back, or start again with nothing by running `bailey unlock --enrol`")
	case blank && h.Certificate != nil && !opts.Enrol:
		return errors.New("this disk is blank, but yours held a volume: put your own disk back, or start again with nothing by running `bailey unlock --enrol`")
	case blank:
		return nil
	case h.TPM == "" && (!recovering || !opts.Enrol):
		return errors.New("this disk holds a volume that this computer has not enrolled, so no key was sent. If it is yours, run `bailey unlock --recovery --enrol`")
	case recovering:
		return nil
	case s.tpm != h.TPM:
		return errors.New("a new TPM cannot open the volume by itself: run `bailey unlock --recovery --enrol`")
	case !bytes.Equal(s.Wrapped, h.Wrapped):
		return errors.New("the key on this disk is not the one that you enrolled, so no key was sent: the disk was changed, or is an older copy. Put your own disk back, or run `bailey unlock --recovery`")
	case s.Unlocks < h.Unlocks && !opts.Older:
		return errors.New("this is an older copy of your disk, so no key was sent: grants that you revoked and things that you had forgotten may be back on it. If you put it back yourself, run `bailey unlock --older`")
	}
	return nil
}

// enrol has keys made, shows the recovery key, and pins the machine.
func (h *Home) enrol(ctx context.Context, s *session, show func(string) error) (recoveryKey string, err error) {
	if show == nil {
		return "", errors.New("this appliance has no volume yet: run `bailey unlock` to make one")
	}
	e, err := api.Enrol.Do(ctx, s.client, ipc.None{})
	if err != nil {
		return "", err
	}
	if err := show(e.RecoveryKey); err != nil {
		return "", fmt.Errorf("no volume was made, because its recovery key could not be shown: %w", err)
	}
	return e.RecoveryKey, h.Update(func(st *State) {
		st.TPM, st.Wrapped, st.Unlocks, st.Certificate, st.Checkpoint = s.tpm, e.Wrapped, 0, nil, nil
	})
}

// open sends the key, and pins what the machine answers.
func (h *Home) open(ctx context.Context, s *session, recoveryKey string) (err error) {
	key := api.UnlockKey{RecoveryKey: recoveryKey, New: h.Wrapped != nil && h.Certificate == nil}
	if recoveryKey == "" && !s.Open {
		if key.Inner, err = h.unwrap(); err != nil {
			return fmt.Errorf("your key does not open the wrapped key (%w): run `bailey unlock --recovery`", err)
		}
	}
	unlocked, err := api.Unlock.Do(ctx, s.client, key)
	if err != nil {
		return err
	}
	return h.Update(func(st *State) {
		st.TPM, st.Wrapped, st.Unlocks, st.Certificate = s.tpm, unlocked.Wrapped, unlocked.Unlocks, unlocked.Certificate
	})
}

// unwrap removes the owner's layer, from the pinned key and from no other.
func (h *Home) unwrap() ([]byte, error) {
	inner, err := age.Decrypt(bytes.NewReader(h.Wrapped), h.identity)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(inner)
}
