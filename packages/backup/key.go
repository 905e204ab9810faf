package backup

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"path/filepath"
	"strings"

	"filippo.io/age"

	"bailey/packages/durable"
)

// keyFile is in the vault's state folder.
const keyFile = "backup.key"

// A Key makes backups for a recovery key, and opens none.
type Key struct {
	Version   int    `json:"version"`
	Recipient string `json:"recipient"`
	MAC       []byte `json:"mac"`
}

// ParseRecoveryKey reads a recovery key as the owner typed it.
func ParseRecoveryKey(text string) (*age.X25519Identity, error) {
	id, err := age.ParseX25519Identity(strings.ToUpper(strings.Join(strings.Fields(text), "")))
	if err != nil {
		return nil, errors.New("that is not a recovery key, or it has a typing mistake: it starts with AGE-SECRET-KEY-1 and has 74 characters")
	}
	return id, nil
}

// KeyOf derives the Key of a recovery key.
func KeyOf(recovery *age.X25519Identity) Key {
	h := hmac.New(sha256.New, []byte(recovery.String()))
	h.Write([]byte("bailey backup v1"))
	return Key{version, recovery.Recipient().String(), h.Sum(nil)}
}

// SaveKey has all later backups made for this recovery key. The vault calls it whenever it sees one.
func SaveKey(dir, recoveryKey string) error {
	recovery, err := ParseRecoveryKey(recoveryKey)
	if err != nil {
		return err
	}
	return durable.WriteJSON(filepath.Join(dir, keyFile), KeyOf(recovery))
}

// LoadKey returns what SaveKey has kept.
func LoadKey(dir string) (k Key, err error) {
	if err = durable.ReadJSON(filepath.Join(dir, keyFile), version, &k); err == nil && k.Recipient == "" {
		err = errors.New("the appliance must see your recovery key once before it can make backups for it: run `bailey unlock --recovery`, or get a new one with `bailey key recovery`")
	}
	return k, err
}
