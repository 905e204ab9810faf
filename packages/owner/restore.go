package owner

import (
	"crypto/ed25519"

	"bailey/packages/api"
)

// OrderRestore signs the restore of a decrypted backup with that digest.
func (h *Home) OrderRestore(ticket string, digest []byte) api.RestoreOrder {
	o := api.RestoreOrder{Ticket: ticket, SHA256: digest}
	o.Signature = ed25519.Sign(h.keys.signer(), o.Signed())
	return o
}
