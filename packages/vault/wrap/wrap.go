// Package wrap makes and opens the age files in which the vault keeps its keys.
package wrap

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"

	"filippo.io/age"
)

// ErrPlanted says that a file was made by someone who knew only the public key.
var ErrPlanted = errors.New("it was not made by this appliance")

// To encrypts data. Anyone can, so the reader must know the file by other means.
func To(r age.Recipient, data []byte) ([]byte, error) {
	var file bytes.Buffer
	w, err := age.Encrypt(&file, r)
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(data); err != nil {
		return nil, err
	}
	err = w.Close()
	return file.Bytes(), err
}

// From decrypts a file.
func From(file []byte, id age.Identity) ([]byte, error) {
	r, err := age.Decrypt(bytes.NewReader(file), id)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// signed is the plain text of a file that only the holder of its identity can have made.
type signed struct {
	Data json.RawMessage `json:"data"`
	MAC  []byte          `json:"mac"`
}

// Seal encrypts v to id, with proof that its maker held id.
func Seal(id *age.X25519Identity, v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(signed{data, mac(id, data)})
	if err != nil {
		return nil, err
	}
	return To(id.Recipient(), plain)
}

// Open reads into v a file that Seal made with id, and no other.
func Open(id *age.X25519Identity, file []byte, v any) error {
	plain, err := From(file, id)
	if err != nil {
		return err
	}
	var s signed
	if json.Unmarshal(plain, &s) != nil || !hmac.Equal(s.MAC, mac(id, s.Data)) {
		return ErrPlanted
	}
	return json.Unmarshal(s.Data, v)
}

func mac(id *age.X25519Identity, data []byte) []byte {
	h := hmac.New(sha256.New, []byte(id.String()))
	h.Write(data)
	return h.Sum(nil)
}
