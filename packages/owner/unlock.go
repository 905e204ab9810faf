package owner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bailey/packages/api"
	"bailey/packages/attest"
	"bailey/packages/backup"
	"bailey/packages/ipc"
)

// Options are the owner's choices for an unlock.
type Options struct {
	Wait        bool   // keep trying until the machine answers
	RecoveryKey string // open with this, and seal the volume key again
	Enrol       bool   // accept a TPM or firmware drivers that are not pinned, or a blank disk in place of the pinned one
	Older       bool   // accept an older copy of the disk

	// Show puts a new volume's recovery key before the owner. The volume is made
	// only after it has succeeded; without it, none is made.
	Show func(recoveryKey string) error
	// Check is the health check of a release on trial. Without it, none is tried.
	Check func(context.Context, *ipc.Client) error
	// Progress, if set, is told of the steps of an update.
	Progress func(format string, args ...any)
}

func (o Options) say(format string, args ...any) {
	if o.Progress != nil {
		o.Progress(format, args...)
	}
}

// A Result says how an unlock went.
type Result struct {
	TPM         string   `json:"tpm"`                    // its fingerprint
	NewTPM      bool     `json:"new_tpm"`                // it was trusted on first use
	WasOpen     bool     `json:"was_open"`               // there was nothing to unlock
	RecoveryKey string   `json:"recovery_key,omitempty"` // only when a volume was made
	Update      *Outcome `json:"update,omitempty"`       // if one was under way
}

// Unlock checks the machine, enrols it if it is new, and opens its volume. No
// key leaves this computer before every check has passed. If an update is under
// way, it sees that through first.
func (h *Home) Unlock(ctx context.Context, opts Options) (result Result, err error) {
	if opts.RecoveryKey != "" {
		id, err := backup.ParseRecoveryKey(opts.RecoveryKey)
		if err != nil {
			return Result{}, err
		}
		opts.RecoveryKey = id.String()
	}
	err = h.exclusively(ctx, func() error {
		if result, err = h.unlock(ctx, opts); errors.Is(err, errRestarting) {
			result, err = h.afterRestart(ctx, opts)
		}
		return err
	})
	return result, err
}

var errRestarting = errors.New("the machine is restarting")

// restartLimit lets a trial that nothing can reach run out, and the old release come back.
const restartLimit = 15 * time.Minute

// afterRestart unlocks a machine that is about to restart, as often as it does.
func (h *Home) afterRestart(ctx context.Context, opts Options) (Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, restartLimit,
		errors.New("the machine has not come back: switch it off and on, and run `bailey unlock`. An update that was not kept is then undone"))
	defer cancel()
	opts.Wait = true
	for {
		result, err := h.unlock(ctx, opts)
		if !errors.Is(err, errRestarting) && ipc.Code(err) != ipc.Unavailable {
			return result, err
		}
		if err := errors.Join(pause(ctx, 250*time.Millisecond), h.load()); err != nil {
			return Result{}, err
		}
	}
}

func (h *Home) unlock(ctx context.Context, opts Options) (result Result, err error) {
	s, err := h.attest(ctx, opts.Wait)
	if err != nil {
		return result, err
	}
	defer s.conn.Close()
	if s.Restarting {
		return result, errRestarting
	}
	if h.Next != nil && h.Next.Passed && s.TPM == h.TPM && bytes.Equal(s.Wrapped, h.Next.Wrapped) {
		if !s.staged {
			return result, fmt.Errorf("%w (it runs a release that has been retired)", attest.ErrImage)
		}
		if result.Update, err = h.settle(true); err != nil {
			return result, err
		}
	}
	if h.Next != nil && s.staged {
		return result, h.admitAndTry(ctx, s, opts)
	}
	if err := h.admit(s, opts); err != nil {
		return result, err
	}
	result.TPM, result.NewTPM, result.WasOpen = s.TPM, s.TPM != h.TPM, s.Open
	if s.Wrapped == nil {
		if result.RecoveryKey, err = h.enrol(ctx, s, opts.Show); err != nil {
			return result, err
		}
	}
	restarted := !s.Open || s.Unlocks > h.Unlocks // another computer may have unlocked it
	if err = h.open(ctx, s, opts.RecoveryKey); err == nil && h.Next != nil && restarted {
		result.Update, err = h.settle(false)
	}
	return result, err
}

// admitAndTry makes none of the owner's exceptions for a release on trial.
func (h *Home) admitAndTry(ctx context.Context, s *session, opts Options) error {
	if err := h.admit(s, Options{}); err != nil {
		return err
	}
	if opts.Check == nil {
		return errors.New("an update is on trial: run `bailey unlock`")
	}
	if h.Next.Failure != "" && s.Open { // it did not hear that it failed, and runs out by itself
		return errors.Join(pause(ctx, 5*time.Second), errRestarting)
	}
	return cmp.Or(h.try(ctx, s, opts), errRestarting)
}

// admitMachine holds the TPM and the firmware's drivers against the pins, if there are any.
func (h *Home) admitMachine(s *session) error {
	switch {
	case h.TPM == "":
	case s.TPM != h.TPM:
		return fmt.Errorf("this machine's TPM (%s) is not the one that you enrolled (%s), so no key was sent. If you replaced or reset it yourself, run `bailey unlock --recovery --enrol`", s.TPM, h.TPM)
	case !slices.Equal(s.Drivers, h.Drivers):
		return errors.New("the firmware ran other drivers before your image than when you enrolled it (PCR 2), so no key was sent. If you changed its cards or its firmware yourself, run `bailey unlock --recovery --enrol`")
	}
	return nil
}

// admit holds an attested machine against the pins.
func (h *Home) admit(s *session, opts Options) error {
	if err := h.admitMachine(s); err != nil && !opts.Enrol {
		return err
	}
	blank, recovering := s.Wrapped == nil, opts.RecoveryKey != ""
	switch {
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
	case s.TPM != h.TPM:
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
		st.TPM, st.Wrapped, st.Unlocks, st.Certificate, st.Checkpoint = s.TPM, e.Wrapped, 0, nil, nil
		st.Drivers = s.Drivers
	})
}

// open sends the key, and pins what the machine answers.
func (h *Home) open(ctx context.Context, s *session, recoveryKey string) (err error) {
	key := api.UnlockKey{RecoveryKey: recoveryKey, New: h.Wrapped != nil && h.Certificate == nil}
	if recoveryKey == "" && !s.Open {
		if key.Inner, err = h.unwrap(h.keys, h.Wrapped); err != nil {
			return err
		}
	}
	unlocked, err := api.Unlock.Do(ctx, s.client, key)
	if err != nil {
		return err
	}
	return h.Update(func(st *State) {
		// The vault has read the disk again for its answer, so only what it has just made is taken from that.
		st.TPM, st.Drivers, st.Unlocks, st.Certificate = s.TPM, s.Drivers, s.Unlocks, unlocked.Certificate
		if recoveryKey != "" {
			st.Wrapped = unlocked.Wrapped
		}
		if recoveryKey != "" || !s.Open {
			st.Unlocks++
		}
	})
}
