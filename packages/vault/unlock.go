package vault

import (
	"context"
	"errors"
	"fmt"
	"log"

	"bailey/packages/api"
	"bailey/packages/attest"
	"bailey/packages/backup"
	"bailey/packages/ipc"
)

func (v *Vault) attest(ctx context.Context, binding []byte) (a api.Attestation, err error) {
	if len(binding) != attest.BindingSize {
		return a, fmt.Errorf("a binding has %d bytes", attest.BindingSize)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if a.Evidence, err = v.TPM.Quote(binding); err != nil {
		return a, err
	}
	a.EventLog, a.Open, a.Restarting = v.EventLog, v.unlocked.Load() != nil, v.restarting
	if a.Hardware, err = api.HardwareReport.Do(ctx, v.Services, attest.ReportData(binding, a.Key)); err != nil {
		a.HardwareError = err.Error() // no reason to keep the owner from their data
	}
	h, err := v.readHeader()
	if err != nil {
		a.Damage = err.Error()
	} else if h != nil {
		a.Wrapped, a.Unlocks, a.Kept = h.Wrapped, h.Unlocks, h.Kept
	}
	return a, nil
}

// enrol keeps the new keys in memory. They reach the disk when the owner
// unlocks with them, which the CLI does only after it has shown the recovery key.
func (v *Vault) enrol(context.Context, ipc.None) (api.Enrolment, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if h, err := v.readHeader(); err != nil {
		return api.Enrolment{}, err
	} else if h != nil || v.unlocked.Load() != nil {
		return api.Enrolment{}, errors.New("this disk already holds a volume, and Bailey never makes a new one over it")
	}
	h, recoveryKey, err := v.newHeader()
	if err != nil {
		return api.Enrolment{}, err
	}
	v.enrolled = h
	return api.Enrolment{Wrapped: h.Wrapped, RecoveryKey: recoveryKey}, nil
}

func (v *Vault) unlock(ctx context.Context, key api.UnlockKey) (api.Unlocked, error) {
	ctx = context.WithoutCancel(ctx) // an owner who hangs up must not leave the volume half open
	v.mu.Lock()
	defer v.mu.Unlock()
	h, err := v.readHeader()
	switch {
	case err != nil:
	case h == nil:
		h = v.enrolled
		err = v.openNew(ctx, h, key)
	case key.Trial:
		err = v.openTrial(ctx, h, key)
	case v.onTrial:
		err = errors.New("this release is on trial, and the volume is not really open: run `bailey unlock`")
	case key.RecoveryKey != "":
		err = v.openRecovered(ctx, h, key)
	case v.unlocked.Load() == nil:
		err = v.openSealed(ctx, h, key)
	}
	if err != nil {
		return api.Unlocked{}, err
	}
	return api.Unlocked{Wrapped: h.Wrapped, Unlocks: h.Unlocks}, nil
}

func (v *Vault) openNew(ctx context.Context, h *header, key api.UnlockKey) error {
	interrupted := errors.New("the enrolment was interrupted and no volume was made: discard that recovery key, and run `bailey unlock` again")
	if h == nil {
		return interrupted
	}
	r, err := v.unseal(&h.lock, key.Inner)
	if err != nil {
		return interrupted
	}
	if err := v.writeHeader(h); err != nil {
		return err
	}
	v.enrolled = nil
	if err := v.open(ctx, opening{Root: r, New: key.New}); err != nil {
		return err
	}
	return backup.SaveKey(v.StateDir, h.recoveryKey)
}

func (v *Vault) openSealed(ctx context.Context, h *header, key api.UnlockKey) error {
	r, err := v.unseal(&h.lock, key.Inner)
	if err != nil {
		return err
	}
	if err := v.open(ctx, opening{Root: r, New: key.New}); err != nil {
		return err
	}
	h.Unlocks++
	h.Next = nil // it was not kept, and has had its one try
	return v.writeHeader(h)
}

// openRecovered seals the root again only once it has proved to open this volume.
func (v *Vault) openRecovered(ctx context.Context, h *header, key api.UnlockKey) error {
	r, err := h.recover(key.RecoveryKey)
	if err != nil {
		return err
	}
	if err := v.open(ctx, opening{Root: r, New: key.New}); err != nil {
		return err
	}
	if err := v.seal(h, r); err != nil {
		return err
	}
	if err := backup.SaveKey(v.StateDir, key.RecoveryKey); err != nil {
		log.Print("keep the key for backups: ", err) // a full volume must still open
	}
	h.Unlocks++
	return v.writeHeader(h)
}
