package vault

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"filippo.io/age"

	"bailey/packages/api"
	"bailey/packages/vault/keyring"
	"bailey/packages/vault/sectors"
	"bailey/packages/vault/tpm"
	"bailey/packages/vault/wrap"
)

const volumeKeySize = 64

// root is the secrets from which all else is reached. They never change.
type root struct {
	VolumeKey []byte `json:"volume_key"`
	Keyring   string `json:"keyring"` // the age identity that opens the data keys
}

// A lock holds the root for one release.
type lock struct {
	Sealed  tpm.Sealed   `json:"sealed"`         // an age identity
	Also    []tpm.Sealed `json:"also,omitempty"` // the same, for other ways in which the firmware may start the release
	Wrapped []byte       `json:"wrapped"`        // to that identity, and then to the owner

	Kept *api.SignedOrder `json:"kept,omitempty"` // see order.Order
}

// A header holds the root for each way in. It is read from the unencrypted disk, so
// the owner's pin must vouch for Wrapped, and Recovery must vouch for itself.
type header struct {
	lock            // of the kept release
	Next     *lock  `json:"next,omitempty"` // of the staged one
	Recovery []byte `json:"recovery"`       // to the recovery key

	// Unlocks lets the owner notice an older copy of the disk before they send a
	// key. It can be forged; the audit log, checked after the unlock, cannot.
	Unlocks int64 `json:"unlocks"`

	recoveryKey string // only of a new one, until its volume is open
}

// readHeader returns nil for a blank disk.
func (v *Vault) readHeader() (*header, error) {
	data, err := sectors.Header.Read(v.Disk)
	if err != nil {
		return nil, err
	}
	if data == nil {
		used, err := keyring.Exists(v.Disk)
		if used {
			err = sectors.ErrDamaged
		}
		return nil, err
	}
	var h header
	if json.Unmarshal(data, &h) != nil || len(h.Wrapped) == 0 || h.Unlocks < 0 || h.Unlocks > 1<<53 {
		return nil, sectors.ErrDamaged
	}
	return &h, nil
}

func (v *Vault) writeHeader(h *header) error {
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return sectors.Header.Write(v.Disk, data)
}

// newHeader makes the keys of a new volume.
func (v *Vault) newHeader() (h *header, recoveryKey string, err error) {
	ring, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, "", err
	}
	recovery, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, "", err
	}
	r := root{make([]byte, volumeKeySize), ring.String()}
	rand.Read(r.VolumeKey)
	h = &header{Unlocks: 1, recoveryKey: recovery.String()}
	if h.Recovery, err = wrap.Seal(recovery, r); err != nil {
		return nil, "", err
	}
	return h, recovery.String(), v.seal(h, r)
}

// seal wraps r for this TPM, this boot and this image's owner, and for no other release.
func (v *Vault) seal(h *header, r root) (err error) {
	h.Next = nil
	h.lock, err = newLock(r, v.Owner.Recipient, func(secret []byte) ([]tpm.Sealed, error) {
		s, err := v.TPM.Seal(secret)
		return []tpm.Sealed{s}, err
	})
	return err
}

// newLock wraps r to a new identity, which seal puts in the TPM's keeping, and then to recipient.
func newLock(r root, recipient string, seal func([]byte) ([]tpm.Sealed, error)) (lock, error) {
	owner, err := age.ParseX25519Recipient(recipient)
	if err != nil {
		return lock{}, err
	}
	id, err := age.GenerateX25519Identity()
	if err != nil {
		return lock{}, err
	}
	sealed, err := seal([]byte(id.String()))
	if err != nil {
		return lock{}, err
	}
	inner, err := wrap.Seal(id, r)
	if err != nil {
		return lock{}, err
	}
	wrapped, err := wrap.To(owner, inner)
	return lock{Sealed: sealed[0], Also: sealed[1:], Wrapped: wrapped}, err
}

// unseal takes the TPM's layer off what the owner has sent.
func (v *Vault) unseal(l *lock, inner []byte) (r root, err error) {
	secret, err := v.TPM.Unseal(l.Sealed)
	for _, s := range l.Also {
		if errors.Is(err, tpm.ErrBoot) {
			secret, err = v.TPM.Unseal(s)
		}
	}
	if err != nil {
		return r, fmt.Errorf("still locked: %w. Run `bailey unlock --recovery`", err)
	}
	if openWith(string(secret), inner, &r) != nil {
		return r, errors.New("still locked: the sealed key on the disk is not the one that you enrolled. Run `bailey unlock --recovery`")
	}
	return r, nil
}

func (h *header) recover(recoveryKey string) (r root, err error) {
	if openWith(recoveryKey, h.Recovery, &r) != nil {
		return r, errors.New("this recovery key does not open this disk, and nothing was changed: use the key that was shown when this volume was made, or put your own disk back")
	}
	return r, nil
}

func openWith(identity string, file []byte, r *root) error {
	id, err := age.ParseX25519Identity(identity)
	if err != nil {
		return err
	}
	return wrap.Open(id, file, r)
}
