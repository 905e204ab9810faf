// Package vault is the service that holds the TPM and the keys. It opens the
// volume for the owner, and then serves data keys and credentials.
package vault

import (
	"log"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"bailey/packages/api"
	"bailey/packages/esp"
	"bailey/packages/ipc"
	"bailey/packages/machine"
	"bailey/packages/vault/sectors"
	"bailey/packages/vault/tpm"
)

// Config is what a vault works with.
type Config struct {
	Owner    api.Owner
	TPM      *tpm.TPM
	EventLog []byte
	Released time.Time // of the running release
	Disk     sectors.Disk
	Boot     esp.Disk
	Dir      string // memory that outlives the process, but not the boot
	StateDir string // on the volume
	Services *ipc.Client
}

// A Vault answers the vault's calls.
type Vault struct {
	Config
	locked   *ipc.Mux                // the calls that unlock
	unlocked atomic.Pointer[ipc.Mux] // all others; nil until the volume is open

	mu         sync.Mutex // held through each call that unlocks, and each order
	enrolled   *header    // not yet on the disk
	onTrial    bool       // the volume is open, but takes no write
	restarting bool
}

// New returns a vault, which is open if an earlier one was.
func New(c Config) *Vault {
	v := &Vault{Config: c, locked: ipc.NewMux()}
	api.VaultAttest.Handle(v.locked, v.attest, machine.Gateway)
	api.VaultEnrol.Handle(v.locked, v.enrol, machine.Gateway)
	api.VaultUnlock.Handle(v.locked, v.unlock, machine.Gateway)
	api.NoticePut.Handle(v.locked, v.putNotice, machine.Gateway)
	api.NoticeGet.Handle(v.locked, v.notice, machine.Gateway)
	if err := v.resume(); err != nil {
		log.Printf("locked until the owner unlocks again: %v", err)
	}
	return v
}

func (v *Vault) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, ipc.Endpoint{Service: machine.Vault.Name, Name: api.UnlockPrefix}.Path()) {
		v.locked.ServeHTTP(w, r)
	} else if m := v.awaitOpening(); m != nil {
		m.ServeHTTP(w, r)
	} else {
		ipc.WriteError(w, http.StatusServiceUnavailable, ipc.Errorf(api.CodeLocked, "the vault is locked: run `bailey unlock`"))
	}
}

// awaitOpening waits for an unlock that is under way: services start as soon
// as the volume is mounted, a moment before their keys can be had.
func (v *Vault) awaitOpening() *ipc.Mux {
	if v.unlocked.Load() == nil {
		v.mu.Lock()
		defer v.mu.Unlock()
	}
	return v.unlocked.Load()
}
