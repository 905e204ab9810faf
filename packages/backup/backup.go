// Package backup is the format of a backup: an age file for the recovery key,
// which holds a tar archive and then an HMAC of that archive.
//
// Anyone who knows the public key can make such an age file. So nothing is
// believed until the HMAC, whose key is derived from the recovery key, is checked.
package backup

import (
	"archive/tar"
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"

	"filippo.io/age"
)

const (
	version      = 1
	manifestName = "backup.json"
	maxManifest  = 1 << 20
)

// A Manifest is the archive's first entry.
type Manifest struct {
	Version  int       `json:"version"`
	Time     time.Time `json:"time"`
	Released time.Time `json:"released,omitzero"` // the date of the release that made it
	Keys     []byte    `json:"keys"`              // the vault's keyring
}

// Write writes a backup, in which fill puts all but the manifest.
func Write(w io.Writer, key Key, m Manifest, fill func(*tar.Writer) error) error {
	recipient, err := age.ParseX25519Recipient(key.Recipient)
	if err != nil {
		return err
	}
	plain, err := age.Encrypt(w, recipient)
	if err != nil {
		return err
	}
	m.Version = version
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	mac := key.mac()
	archive := tar.NewWriter(io.MultiWriter(plain, mac))
	if err := archive.WriteHeader(&tar.Header{Name: manifestName, Size: int64(len(data)), Mode: 0o600, ModTime: m.Time}); err != nil {
		return err
	}
	if _, err := archive.Write(data); err != nil {
		return err
	}
	if err := fill(archive); err != nil {
		return err
	}
	if err := archive.Close(); err != nil {
		return err
	}
	_, err = plain.Write(mac.Sum(nil))
	return errors.Join(err, plain.Close())
}

// ReadManifest reads an archive's first entry.
func ReadManifest(archive *tar.Reader) (m Manifest, err error) {
	h, err := archive.Next()
	if err != nil || h.Name != manifestName || json.NewDecoder(io.LimitReader(archive, maxManifest)).Decode(&m) != nil {
		return m, ErrDamaged
	}
	if m.Version != version {
		return m, fmt.Errorf("this backup has format %d, and this Bailey reads %d: update Bailey", m.Version, version)
	}
	return m, nil
}

// Why a backup is refused.
var (
	ErrDamaged  = errors.New("this file is no backup, or is damaged or cut short: use another copy")
	ErrWrongKey = errors.New("this recovery key does not open this backup: use the one that the appliance had when the backup was made")
	ErrForged   = errors.New("this backup was not made by your appliance: somebody has forged or changed it")
)

// Decrypt returns what a backup holds, unchecked.
func Decrypt(file io.Reader, recovery *age.X25519Identity) (io.Reader, error) {
	plain, err := age.Decrypt(file, recovery)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, ErrWrongKey
	} else if err != nil {
		return nil, ErrDamaged
	}
	return plain, nil
}

// Verify reads a whole backup. It returns its manifest and the SHA-256 of what Decrypt gives.
func Verify(file io.Reader, recovery *age.X25519Identity) (m Manifest, digest []byte, err error) {
	plain, err := Decrypt(file, recovery)
	if err != nil {
		return m, nil, err
	}
	sum, mac := sha256.New(), KeyOf(recovery).mac()
	body := &allButLast{bufio.NewReaderSize(io.TeeReader(plain, sum), 64<<10), mac.Size()}
	signed := io.TeeReader(body, mac)
	m, unreadable := ReadManifest(tar.NewReader(signed))
	if _, err := io.Copy(io.Discard, signed); err != nil {
		return Manifest{}, nil, ErrDamaged
	}
	if last, _ := body.r.Peek(body.n); !hmac.Equal(last, mac.Sum(nil)) {
		return Manifest{}, nil, ErrForged
	}
	return m, sum.Sum(nil), unreadable
}

func (k Key) mac() hash.Hash { return hmac.New(sha256.New, k.MAC) }

// allButLast leaves the last n bytes of r unread.
type allButLast struct {
	r *bufio.Reader
	n int
}

func (a *allButLast) Read(p []byte) (int, error) {
	ahead, err := a.r.Peek(min(len(p)+a.n, a.r.Size()))
	if len(ahead) <= a.n {
		return 0, err
	}
	return a.r.Read(p[:len(ahead)-a.n])
}
