package api

import "bailey/packages/ipc"

// The owner's CLI changes the release with these calls; see docs/updates.md.
// Each takes an order of package vault/order, which the vault checks itself.
var (
	// UpdateStage writes the upload beside the running release, and seals the
	// volume key for it. It returns the wrapped key that the new release opens.
	UpdateStage = ipc.NewCall[SignedOrder, []byte]("vault", "update.stage")
	// UpdateTry restarts the machine into the staged release, once.
	UpdateTry = ipc.NewCall[SignedOrder, ipc.None]("vault", "update.try")
	// UpdateEnd ends a trial, and restarts the machine into the release that stays.
	UpdateEnd = ipc.NewCall[SignedOrder, ipc.None]("vault", "update.end")
	// RecoveryReplace makes another recovery key the only one.
	RecoveryReplace = ipc.NewCall[SignedOrder, ipc.None]("vault", "recovery.replace")
)

// A SignedOrder is JSON, and the signature of the owner's client key on it.
type SignedOrder struct {
	Order     []byte `json:"order"`
	Signature []byte `json:"signature"`
}

// RebootInto restarts the machine, with true into the staged release.
var RebootInto = ipc.NewCall[bool, ipc.None]("supervisor", "reboot.into")

// SessionHost is the Host of the calls that the CLI makes on a connection that
// it has attested. A release on trial answers no others.
const SessionHost = "session.bailey.invalid"

// HardwareReport has a confidential processor sign 64 bytes. It returns null on any other.
var HardwareReport = ipc.NewCall[[]byte, *Report]("supervisor", "hardware.report")

// A Report is the word of an SEV-SNP or TDX processor, as configfs-tsm gives it.
type Report struct {
	Provider     string `json:"provider"` // sev_guest or tdx_guest
	Report       []byte `json:"report"`
	Certificates []byte `json:"certificates,omitempty"`
}

// The gateway keeps here what it needs to tell the owner that the machine is
// locked. Only this release on this TPM can read or make it.
var (
	NoticePut = ipc.NewCall[[]byte, ipc.None]("vault", UnlockPrefix+"notice.put") // at most MaxNotice bytes
	NoticeGet = ipc.NewCall[ipc.None, []byte]("vault", UnlockPrefix+"notice.get") // null if there is none
)

// MaxNotice is what the key sectors have room for.
const MaxNotice = 16000
