package backups

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"time"

	"golang.org/x/sys/unix"

	"bailey/packages/api"
	"bailey/packages/backup"
	"bailey/packages/backup/restored"
	"bailey/packages/ipc"
	"bailey/packages/machine"
	"bailey/packages/volume"
)

// Recover finishes a committed restore that a power cut has interrupted, and
// discards any other. It must come before the services and the cell start.
func Recover(v *volume.Volume) error {
	return errors.Join(v.DiscardRestore(), v.FinishRestore(states()))
}

func (k *keeper) status(context.Context, ipc.None) (api.Restoring, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.state, nil
}

func (k *keeper) change(f func(*api.Restoring)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	f(&k.state)
}

// admit takes only the owner's own order, and that once: the gateway alone can restore nothing.
func (k *keeper) admit(order api.RestoreOrder) (err error) {
	owner, err := api.ReadOwner(machine.OwnerFile)
	if err != nil {
		return err
	}
	k.change(func(s *api.Restoring) {
		if order.Ticket != s.Ticket || !ed25519.Verify(owner.ClientKey, order.Signed(), order.Signature) {
			err = errors.New("that restore is not signed by this appliance's owner for this occasion: run `bailey restore`")
			return
		}
		s.Ticket = rand.Text()
	})
	return err
}

func (k *keeper) restore(ctx context.Context, order api.RestoreOrder) (none ipc.None, err error) {
	if err := k.admit(order); err != nil {
		return none, err
	}
	k.busy.Lock()
	if err := k.stage(ctx, order); err != nil {
		defer k.busy.Unlock()
		return none, errors.Join(fmt.Errorf("nothing was changed: %w", err), k.Volume.DiscardRestore())
	}
	k.change(func(s *api.Restoring) { s.Working = true })
	go func() {
		defer k.busy.Unlock()
		time.Sleep(answerTime)
		k.finish()
	}()
	return none, nil
}

// answerTime is left for the answer to reach the owner before the gateway restarts.
const answerTime = 500 * time.Millisecond

func (k *keeper) stage(ctx context.Context, order api.RestoreOrder) error {
	sum := sha256.New()
	upload := io.TeeReader(ipc.Body(ctx), sum)
	archive := tar.NewReader(upload)
	m, err := backup.ReadManifest(archive)
	if err != nil {
		return err
	}
	if ours := released(); !ours.IsZero() && m.Released.After(ours) {
		return errors.New("this backup is from a newer release than the appliance runs: run `bailey update` first")
	}
	if err := k.Volume.Stage(archive, states(), restored.File, []byte(order.Ticket)); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, upload); err != nil {
		return err
	}
	if !bytes.Equal(sum.Sum(nil), order.SHA256) {
		return errors.New("what arrived is not the backup that was checked: try again")
	}
	if _, err := api.KeysStage.Do(ctx, k.services, api.StagedKeys{Ticket: order.Ticket, Keys: m.Keys}); err != nil {
		return err
	}
	return k.Volume.CommitRestore()
}

// finish starts every service anew on the restored data. If that is not all in
// place, those that need it stay down until the machine has restarted.
func (k *keeper) finish() {
	lock, err := unix.Open(machine.LockedFile, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		err = unix.Flock(lock, unix.LOCK_EX) // as before the unlock, the launcher waits
	}
	if err == nil {
		err = k.replace()
	}
	k.change(func(s *api.Restoring) { s.Working = false })
	if err != nil {
		log.Print("the restore stopped, and goes on when the machine has restarted: ", err)
	}
	if failure := kill(every); failure != nil {
		log.Print(failure)
	}
	if err == nil {
		unix.Close(lock)
	}
}

func (k *keeper) replace() error {
	stopped, err := stop(every)
	stopped.release()
	if err := errors.Join(err, kill(late)); err != nil {
		return err
	}
	return k.Empty(func() error { return k.Volume.FinishRestore(states()) })
}
