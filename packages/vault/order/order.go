// Package order is how the owner tells the vault to change a release or a key.
// The vault checks each order itself, so neither a browser nor a gateway that
// was taken over can give one.
package order

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"

	"bailey/packages/api"
	"bailey/packages/attest"
)

// An Order is for one call, on one disk, until its next unlock.
type Order struct {
	Call    string `json:"call"`    // its path
	Unlocks int64  `json:"unlocks"` // the disk's count
	Inner   []byte `json:"inner"`   // the running release's wrapped key less the owner's layer, which takes their age identity

	Release     *attest.Image `json:"release,omitempty"`      // to stage, or to keep; none ends a trial in the old release
	Recipient   string        `json:"recipient,omitempty"`    // the owner of the release to stage
	RecoveryKey string        `json:"recovery_key,omitempty"` // the new one

	// Kept comes with a release to keep. It is an order for no call, with only Generation, Release and
	// Wrapped, and lies on the disk, so that the owner's other computers learn of the update.
	Kept       *api.SignedOrder `json:"kept,omitempty"`
	Wrapped    []byte           `json:"wrapped,omitempty"`
	Generation int64            `json:"generation,omitempty"` // see owner.State
}

// prefix names the format, and keeps these signatures apart from the key's in TLS.
const prefix = "bailey order v1\n"

// ErrUnsigned is why an order is refused.
var ErrUnsigned = errors.New("that is not signed by this appliance's owner, and nothing was changed: use the `bailey` command on the computer that holds your keys")

// Sign signs o.
func (o Order) Sign(key ed25519.PrivateKey) (api.SignedOrder, error) {
	data, err := json.Marshal(o)
	return api.SignedOrder{Order: data, Signature: ed25519.Sign(key, append([]byte(prefix), data...))}, err
}

// Open reads nothing of s unless key has signed it.
func Open(s api.SignedOrder, key ed25519.PublicKey) (o Order, err error) {
	if !ed25519.Verify(key, append([]byte(prefix), s.Order...), s.Signature) {
		return o, ErrUnsigned
	}
	err = json.Unmarshal(s.Order, &o)
	return o, err
}
