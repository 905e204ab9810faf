package vault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"filippo.io/age"

	"bailey/packages/api"
	"bailey/packages/attest"
	"bailey/packages/backup"
	"bailey/packages/esp"
	"bailey/packages/ipc"
	"bailey/packages/machine"
	"bailey/packages/vault/order"
	"bailey/packages/vault/sectors"
	"bailey/packages/vault/tpm"
	"bailey/packages/vault/wrap"
)

func (v *Vault) orderRoutes(m *ipc.Mux) {
	if v.onTrial {
		obey(v, m, api.UpdateEnd, v.endTrial)
		return
	}
	obey(v, m, api.UpdateStage, v.stage)
	obey(v, m, api.UpdateTry, v.try)
	obey(v, m, api.RecoveryReplace, v.replaceRecovery)
}

// A task is an order that has been checked, and what it opened.
type task struct {
	order.Order
	header *header
	root   root
}

// obey routes a call that takes both of the owner's keys: one to sign, and one to unwrap.
func obey[Out any](v *Vault, m *ipc.Mux, call ipc.Call[api.SignedOrder, Out], do func(context.Context, task) (Out, error)) {
	call.Handle(m, func(ctx context.Context, signed api.SignedOrder) (out Out, err error) {
		var t task
		if t.Order, err = order.Open(signed, v.Owner.ClientKey); err != nil {
			return out, err
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		if t.header, err = v.readHeader(); err != nil {
			return out, err
		}
		if t.header == nil || t.Call != call.Path() || t.Unlocks != t.header.Unlocks || v.restarting {
			return out, errors.New("that order was signed for another occasion, and nothing was changed: run the command again")
		}
		running := &t.header.lock
		if v.onTrial && t.header.Next != nil {
			running = t.header.Next
		}
		if t.root, err = v.unseal(running, t.Inner); err != nil {
			return out, order.ErrUnsigned
		}
		return do(context.WithoutCancel(ctx), t)
	}, machine.Gateway)
}

// stage leaves the running release and its lock as they are, wherever it is cut.
func (v *Vault) stage(ctx context.Context, t task) (wrapped []byte, err error) {
	if t.Release == nil || t.Release.Legacy || t.Release.Released.Before(v.Released) {
		return nil, errors.New("that release is older than the running one, and was refused: get a newer one")
	}
	boots, err := attest.Foresee(v.EventLog, t.Release)
	if err != nil {
		return nil, err
	}
	next, err := newLock(t.root, t.Recipient, func(secret []byte) (all []tpm.Sealed, err error) {
		for _, pcrs := range boots {
			s, err := v.TPM.SealAhead(secret, pcrs)
			if err != nil {
				return nil, err
			}
			all = append(all, s)
		}
		return all, nil
	})
	if err != nil {
		return nil, err
	}
	t.header.Next = nil
	if err := v.writeHeader(t.header); err != nil {
		return nil, err
	}
	if err := esp.Stage(v.Boot, ipc.Body(ctx), t.Release.Size, t.Release.SHA256); err != nil {
		return nil, err
	}
	t.header.Next = &next
	return next.Wrapped, v.writeHeader(t.header)
}

func (v *Vault) try(ctx context.Context, t task) (ipc.None, error) {
	if t.header.Next == nil {
		return ipc.None{}, errors.New("no update is staged: run `bailey update`")
	}
	return ipc.None{}, v.reboot(ctx, true)
}

// openTrial writes nothing to the disk. If the trial cannot begin, it ends.
func (v *Vault) openTrial(ctx context.Context, h *header, key api.UnlockKey) error {
	if v.unlocked.Load() != nil {
		if !v.onTrial {
			return errors.New("the volume is open, and no release is on trial")
		}
		return nil
	}
	r, err := root{}, errors.New("no update is staged")
	if h.Next != nil {
		r, err = v.unseal(h.Next, key.Inner)
	}
	if err == nil {
		err = v.open(ctx, opening{Root: r, Trial: true})
	}
	if err != nil {
		return errors.Join(err, v.reboot(ctx, false))
	}
	return nil
}

// keyringDisk is, on trial, a copy in memory: the old release needs its data keys back.
func (v *Vault) keyringDisk() (sectors.Disk, error) {
	if !v.onTrial {
		return v.Disk, nil
	}
	f, err := os.Create(filepath.Join(v.Dir, "trial-sectors"))
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(f, io.NewSectionReader(v.Disk, 0, sectors.Size))
	return f, err
}

// endTrial keeps the release if the order names it. The boot partition changes
// first: after a cut between the two writes, the release is only tried again.
func (v *Vault) endTrial(ctx context.Context, t task) (ipc.None, error) {
	if t.Release != nil && t.header.Next != nil {
		if err := esp.Keep(v.Boot, t.Release.SHA256); err != nil {
			return ipc.None{}, errors.Join(err, v.reboot(ctx, false))
		}
		t.header.lock, t.header.Next = *t.header.Next, nil
		t.header.Kept = t.Kept
		if err := v.writeHeader(t.header); err != nil {
			return ipc.None{}, err
		}
	}
	return ipc.None{}, v.reboot(ctx, false)
}

func (v *Vault) reboot(ctx context.Context, intoStaged bool) error {
	if _, err := api.RebootInto.Do(ctx, v.Services, intoStaged); err != nil {
		return fmt.Errorf("restart the machine: %w", err)
	}
	v.restarting = true
	return nil
}

// replaceRecovery counts as an unlock, so that a disk with the old key shows as an older copy.
func (v *Vault) replaceRecovery(_ context.Context, t task) (ipc.None, error) {
	id, err := age.ParseX25519Identity(t.RecoveryKey)
	if err != nil {
		return ipc.None{}, err
	}
	if t.header.Recovery, err = wrap.Seal(id, t.root); err != nil {
		return ipc.None{}, err
	}
	if err := backup.SaveKey(v.StateDir, t.RecoveryKey); err != nil {
		return ipc.None{}, err
	}
	t.header.Unlocks++
	return ipc.None{}, v.writeHeader(t.header)
}
