package api

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"os"

	"bailey/packages/ipc"
)

// The owner's CLI unlocks with these calls, all on one TLS connection.
var (
	// Attest returns a quote that is bound to the connection.
	Attest = ipc.NewCall[ipc.None, Attestation]("gateway", "attest")
	// Enrol makes the keys of a new volume. Nothing reaches the disk before Unlock.
	Enrol = ipc.NewCall[ipc.None, Enrolment]("gateway", "enrol")
	// Unlock opens the volume. On an open one it only answers.
	Unlock = ipc.NewCall[UnlockKey, Unlocked]("gateway", "unlock")
)

// UnlockPrefix starts the names of the vault's side of those calls. The gateway
// never relays them: whoever chooses a quote's binding can pose as the machine.
const UnlockPrefix = "unlock."

// The vault's side of Attest, Enrol and Unlock.
var (
	VaultAttest = ipc.NewCall[[]byte, Attestation]("vault", UnlockPrefix+"attest")
	VaultEnrol  = ipc.NewCall[ipc.None, Enrolment]("vault", UnlockPrefix+"enrol")
	VaultUnlock = ipc.NewCall[UnlockKey, Unlocked]("vault", UnlockPrefix+"open")
)

// Evidence is a TPM's word on what the machine booted.
type Evidence struct {
	Key       []byte `json:"key"`       // TPMT_PUBLIC of the attestation key
	Quote     []byte `json:"quote"`     // TPMS_ATTEST
	Signature []byte `json:"signature"` // TPMT_SIGNATURE
	EventLog  []byte `json:"event_log"` // the firmware's, in the TCG's crypto-agile format
}

// An Attestation is the evidence, and what the key sectors hold.
type Attestation struct {
	Evidence
	Open    bool   `json:"open"`
	Wrapped []byte `json:"wrapped"`          // the wrapped volume key; none on a blank disk
	Unlocks int64  `json:"unlocks"`          // how often this disk has been unlocked
	Damage  string `json:"damage,omitempty"` // why the key sectors cannot be read

	Kept          *SignedOrder `json:"kept,omitempty"`           // the owner's word for this release and Wrapped, if it came as an update
	Restarting    bool         `json:"restarting,omitempty"`     // for an update, within seconds
	Hardware      *Report      `json:"hardware,omitempty"`       // of a confidential machine
	HardwareError string       `json:"hardware_error,omitempty"` // why such a machine gave none
}

// An Enrolment is the keys of a volume that is yet to be made.
type Enrolment struct {
	Wrapped     []byte `json:"wrapped"`
	RecoveryKey string `json:"recovery_key"`
}

// An UnlockKey has Inner or RecoveryKey, or neither if the volume is open.
type UnlockKey struct {
	Inner       []byte `json:"inner,omitempty"` // the wrapped key without the owner's layer
	RecoveryKey string `json:"recovery_key,omitempty"`
	New         bool   `json:"new,omitempty"`   // the owner has never seen this volume open, so it may be made
	Trial       bool   `json:"trial,omitempty"` // Inner is of the staged release's key
}

// Unlocked is what the owner pins.
type Unlocked struct {
	Wrapped     []byte `json:"wrapped"` // new after a recovery
	Unlocks     int64  `json:"unlocks"`
	Certificate []byte `json:"certificate"` // the gateway's lasting one, in DER
}

// OwnerVersion is the format of machine.OwnerFile.
const OwnerVersion = 1

// An Owner is the public keys that are built into the image.
type Owner struct {
	Version   int               `json:"version"`
	Recipient string            `json:"recipient"`  // age
	ClientKey ed25519.PublicKey `json:"client_key"` // of the CLI's TLS certificate
}

// ReadOwner reads machine.OwnerFile.
func ReadOwner(path string) (o Owner, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return o, err
	}
	if json.Unmarshal(data, &o) != nil || o.Version != OwnerVersion || len(o.ClientKey) != ed25519.PublicKeySize {
		return o, fmt.Errorf("%s is not an owner's file of version %d: rebuild the image", path, OwnerVersion)
	}
	return o, nil
}
