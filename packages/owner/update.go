package owner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"

	"bailey/packages/api"
	"bailey/packages/attest"
	"bailey/packages/durable"
	"bailey/packages/ipc"
	"bailey/packages/vault/order"
)

// Staged pins a release that has been sent, and is neither kept nor given up.
type Staged struct {
	Image   string `json:"image"`
	Version string `json:"version"`
	Wrapped []byte `json:"wrapped"`
	Failure string `json:"failure,omitempty"` // what its trial showed
	Passed  bool   `json:"passed,omitempty"`  // it was healthy, and may have been kept already
}

// An Outcome is how an update ended.
type Outcome struct {
	Version string `json:"version"`
	Kept    bool   `json:"kept"`
	Reason  string `json:"reason,omitempty"` // why not
}

// ErrLegacy says that the running release has no updater.
var ErrLegacy = errors.New("your appliance runs a release from before updates existed. Change it once with `bailey run --rebuild --recovery`; later updates need no recovery key")

// Install updates the open appliance to the image that build makes for an
// owner: this one, or with rotate one with new keys. It returns when the
// machine is open again. The result has no Update if that image runs already.
func (h *Home) Install(ctx context.Context, build func(owner []byte) ([]byte, error), rotate bool, opts Options) (result Result, err error) {
	err = h.exclusively(ctx, func() error {
		next := h.keys
		if rotate {
			if next, err = h.newKeys(h.keys.Guard); err != nil {
				return err
			}
		}
		uki, err := build(next.public())
		if err != nil {
			return err
		}
		if sent, err := h.send(ctx, uki, next, opts); !sent || err != nil {
			return err
		}
		opts.say("Restarting into the new release, to try it...")
		if result, err = h.afterRestart(ctx, opts); err == nil && result.Update == nil {
			return errors.New("the machine did not restart: see `bailey logs supervisor`")
		}
		return err
	})
	return result, err
}

// send stages the image, pins it, and only then has the machine try it.
func (h *Home) send(ctx context.Context, uki []byte, next keys, opts Options) (sent bool, err error) {
	release, err := attest.Measure(uki)
	if err != nil {
		return false, fmt.Errorf("that is not a whole image: %w", err)
	}
	s, inner, err := h.beginOrders(ctx)
	if err != nil {
		return false, err
	}
	defer s.conn.Close()
	if release.SHA256 == s.image.SHA256 {
		return false, nil
	}
	if release.Released.Before(s.image.Released) {
		return false, fmt.Errorf("that release (%s) is older than the running one (%s), and was refused: get a newer one, from a Git checkout or an archive", Date(release.Released), Date(s.image.Released))
	}
	if release.Released.After(time.Now().AddDate(0, 0, 1)) {
		return false, fmt.Errorf("that release is dated in the future (%s), and would make every later one look older: check this computer's clock, and where the release came from", Date(release.Released))
	}
	opts.say("Sending version %s (%d MiB)...", release.Version, release.Size>>20)
	staged := &Staged{Image: filepath.Join(h.Dir, fmt.Sprintf("%s%x.efi", imagePrefix, release.SHA256[:8])), Version: release.Version}
	signed, err := s.sign(api.UpdateStage.Endpoint, order.Order{Inner: inner, Release: release, Recipient: next.Recipient})
	if err != nil {
		return false, err
	}
	if staged.Wrapped, err = api.UpdateStage.Upload(ctx, s.client, signed, bytes.NewReader(uki)); err != nil {
		return false, fmt.Errorf("the update was not installed, and the old release stays: %w", err)
	}
	if err := durable.WriteFile(staged.Image, uki); err != nil {
		return false, err
	}
	if err := h.change(func() { h.Next, h.nextKeys, h.Unlocks = staged, &next, s.Unlocks }); err != nil {
		return false, err
	}
	return true, s.give(ctx, api.UpdateTry, order.Order{Inner: inner})
}

// Date says when a release was made.
func Date(released time.Time) string {
	if released.IsZero() {
		return "undated"
	}
	return "of " + released.Local().Format("2 January 2006, 15:04")
}

// beginOrders attests the kept release, which must be open, and unwraps what its orders need.
func (h *Home) beginOrders(ctx context.Context) (_ *session, inner []byte, err error) {
	if inner, err = h.unwrap(h.keys, h.Wrapped); err != nil {
		return nil, nil, err
	}
	s, err := h.attest(ctx, false)
	if err != nil {
		return nil, nil, err
	}
	switch err = h.admit(s, Options{}); {
	case err != nil:
	case !s.Open || s.staged:
		err = errLocked
	case s.image.Legacy:
		err = ErrLegacy
	default:
		return s, inner, nil
	}
	s.conn.Close()
	return nil, nil, err
}

// try opens a release on trial, checks it, and ends the trial one way or the other.
func (h *Home) try(ctx context.Context, s *session, opts Options) error {
	inner, err := h.unwrap(s.keys, h.Next.Wrapped)
	if err != nil {
		return err
	}
	opts.say("Checking version %s on a copy of your data...", s.image.Version)
	_, failure := api.Unlock.Do(ctx, s.client, api.UnlockKey{Inner: inner, Trial: true})
	if failure == nil && !h.Next.Passed { // else the boot partition may name no other release
		if failure = opts.Check(ctx, s.client); failure == nil {
			failure = h.change(func() { h.Next.Passed, h.Generation = true, h.Generation+1 })
		}
	}
	if failure == nil {
		if failure = h.keep(ctx, s, inner); failure == nil {
			opts.say("It is healthy, and is kept. Restarting on your data...")
			return nil
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	opts.say("It failed. Going back to the old release...")
	_ = s.give(ctx, api.UpdateEnd, order.Order{Inner: inner}) // if it cannot hear, it restarts by itself
	return h.change(func() { h.Next.Failure = failure.Error() })
}

func (h *Home) keep(ctx context.Context, s *session, inner []byte) error {
	kept, err := order.Order{Generation: h.Generation, Release: s.image, Wrapped: h.Next.Wrapped}.Sign(s.keys.signer())
	if err != nil {
		return err
	}
	return s.give(ctx, api.UpdateEnd, order.Order{Inner: inner, Release: s.image, Kept: &kept})
}

// follow pins a release that another computer with the same keys has kept after
// the pinned one. It reports whether the machine runs such a one.
func (h *Home) follow(s *session) (bool, error) {
	if s.Kept == nil {
		return false, nil
	}
	o, err := order.Open(*s.Kept, h.keys.verifier())
	if genuine := err == nil && o.Call == "" && o.Release != nil; !genuine || o.Generation <= h.Generation {
		return false, nil
	}
	if running := s.verify(o.Release) == nil && s.TPM == h.TPM; !running {
		return false, nil
	}
	return true, h.change(func() { h.Followed, h.Wrapped, h.Generation, h.Next = o.Release, o.Wrapped, o.Generation, nil })
}

// Release returns the manifest of what the appliance should be running.
func (h *Home) Release() (*attest.Image, error) {
	if h.Followed != nil {
		return h.Followed, nil
	}
	return attest.ReadImage(h.Image)
}

// settle makes the staged release the pinned one, or forgets it. Either way one image is retired.
func (h *Home) settle(kept bool) (*Outcome, error) {
	next := *h.Next
	outcome := &Outcome{Version: next.Version, Kept: kept}
	if !kept {
		outcome.Reason = next.Failure
		if outcome.Reason == "" {
			outcome.Reason = "it did not start, or the machine restarted before it was checked"
		}
	}
	err := h.change(func() {
		if kept {
			h.Image, h.Followed, h.Wrapped, h.keys = next.Image, nil, next.Wrapped, *h.nextKeys
		}
		h.Next, h.nextKeys = nil, nil
	})
	if err == nil {
		h.removeRetired()
	}
	return outcome, err
}

const imagePrefix = "release-"

func (h *Home) removeRetired() {
	files, _ := os.ReadDir(h.Dir) // what stays only takes room
	for _, f := range files {
		if strings.HasPrefix(f.Name(), imagePrefix) && f.Name() != filepath.Base(h.Image) {
			_ = os.Remove(filepath.Join(h.Dir, f.Name()))
		}
	}
}

// ReplaceRecoveryKey makes a new recovery key the only one, after show has succeeded.
func (h *Home) ReplaceRecoveryKey(ctx context.Context, show func(string) error) (key string, err error) {
	id, err := age.GenerateX25519Identity()
	if err != nil {
		return "", err
	}
	return id.String(), h.exclusively(ctx, func() error {
		s, inner, err := h.beginOrders(ctx)
		if err != nil {
			return err
		}
		defer s.conn.Close()
		if err := show(id.String()); err != nil {
			return err
		}
		if err := s.give(ctx, api.RecoveryReplace, order.Order{Inner: inner, RecoveryKey: id.String()}); err != nil {
			return fmt.Errorf("%w. Keep both recovery keys until this command has succeeded", err)
		}
		return h.Update(func(st *State) { st.Unlocks = s.Unlocks + 1 })
	})
}

func (s *session) sign(call ipc.Endpoint, o order.Order) (api.SignedOrder, error) {
	o.Call, o.Unlocks = call.Path(), s.Unlocks
	return o.Sign(s.keys.signer())
}

func (s *session) give(ctx context.Context, call ipc.Call[api.SignedOrder, ipc.None], o order.Order) error {
	signed, err := s.sign(call.Endpoint, o)
	if err == nil {
		_, err = call.Do(ctx, s.client, signed)
	}
	return err
}
