package vault

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"errors"

	"bailey/packages/ipc"
	"bailey/packages/vault/sectors"
)

// The notice must be read while the volume is locked, so it lies in the key
// sectors, under a key that only this release on this TPM can get.
func (v *Vault) noticeCipher() (cipher.AEAD, error) {
	key, err := v.TPM.BootKey()
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (v *Vault) putNotice(_ context.Context, notice []byte) (none ipc.None, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.unlocked.Load() == nil || v.onTrial {
		return none, errors.New("the notice changes only while the volume is open")
	}
	aead, err := v.noticeCipher()
	if err != nil {
		return none, err
	}
	return none, sectors.Notice.Write(v.Disk, aead.Seal(nil, nil, notice, nil))
}

// notice returns nothing for one that was planted, or written by another release.
func (v *Vault) notice(context.Context, ipc.None) ([]byte, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	sealed, err := sectors.Notice.Read(v.Disk)
	if sealed == nil {
		return nil, err
	}
	aead, err := v.noticeCipher()
	if err != nil {
		return nil, err
	}
	notice, _ := aead.Open(nil, nil, sealed, nil)
	return notice, nil
}
