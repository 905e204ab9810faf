package vault

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"bailey/packages/api"
	"bailey/packages/attest"
	"bailey/packages/gateway"
	"bailey/packages/ipc"
	"bailey/packages/ipc/ipctest"
	"bailey/packages/machine"
	"bailey/packages/owner"
	"bailey/packages/vault/sectors"
	"bailey/packages/vault/tpm"
	"bailey/packages/vault/tpm/tpmtest"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// An appliance is the real vault and gateway on swtpm, with the real owner's
// side. Only the supervisor, which needs dm-crypt, is a stand-in.
type appliance struct {
	t     *testing.T
	home  *owner.Home
	chip  *tpmtest.Chip
	image *attest.Image
	built api.Owner // the owner in the image
	disk  *disk
	perm  string

	config   Config
	vault    atomic.Pointer[Vault]
	mounted  atomic.Bool
	keysSent atomic.Int32
	shown    []string // recovery keys

	mu        sync.Mutex
	volumeKey []byte
	formats   int
}

// A disk fails every write from a chosen one on, as after a power cut.
type disk struct {
	*os.File
	writesLeft atomic.Int32
}

func (d *disk) WriteAt(p []byte, off int64) (int, error) {
	if left := d.writesLeft.Add(-1); left == -1 {
		must(d.File.WriteAt(p[:512], off))
		return 0, errors.New("power cut")
	} else if left < 0 {
		return 0, errors.New("no power")
	}
	return d.File.WriteAt(p, off)
}

func (d *disk) bytes() []byte { return must(os.ReadFile(d.Name())) }
func (d *disk) put(b []byte)  { must(d.File.WriteAt(b, 0)) }

// newAppliance returns a booted appliance with a blank disk.
func newAppliance(t *testing.T) *appliance {
	t.Parallel()
	return another(t)
}

func another(t *testing.T) *appliance {
	a := &appliance{t: t, chip: tpmtest.New(t), perm: t.TempDir()}
	a.disk = &disk{File: must(os.Create(filepath.Join(t.TempDir(), "keys")))}
	t.Cleanup(func() { a.disk.Close() })
	a.disk.put(make([]byte, sectors.Size))
	a.newOwner()
	a.boot()
	return a
}

// enrolled returns an appliance that has been unlocked once, and its recovery key.
func enrolled(t *testing.T) (*appliance, string) {
	a := newAppliance(t)
	return a, a.mustUnlock(owner.Options{}).RecoveryKey
}

// newOwner makes a home, and builds an image for it.
func (a *appliance) newOwner() {
	a.home = must(owner.Create(a.t.TempDir()))
	a.built = api.Owner{}
	check(json.Unmarshal(a.home.Public(), &a.built))
	var path string
	path, a.image = tpmtest.UKI(a.t, a.home.Public())
	check(a.home.Update(func(s *owner.State) { s.Image = path }))
}

// boot cuts the power and boots, after the firmware has measured extra into PCR 4.
func (a *appliance) boot(extra ...attest.Digest) {
	a.chip.PowerCycle()
	a.chip.Measure(4, extra...)
	a.chip.Boot(a.image)
	a.mounted.Store(false)
	a.keysSent.Store(0)
	a.disk.writesLeft.Store(1 << 20)

	supervisor := ipc.NewMux()
	api.VolumeOpen.Handle(supervisor, a.openVolume, machine.Vault)
	a.config = Config{
		Owner: a.built, TPM: tpm.New(a.chip), EventLog: a.chip.EventLog, Disk: a.disk,
		Dir: a.t.TempDir(), StateDir: a.perm, Services: ipctest.As(a.t, machine.Vault, supervisor),
	}
	a.restartVault()

	g := must(gateway.New(gateway.Config{Owner: a.built, StateDir: a.perm, Unlocked: a.mounted.Load, Services: a.as(machine.Gateway)}))
	l := a.listen()
	go func() { _ = g.ServeTLS(l) }()
}

// listen opens a port and makes it the appliance's address.
func (a *appliance) listen() net.Listener {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	a.t.Cleanup(func() { l.Close() })
	check(a.home.Update(func(s *owner.State) { s.Address = l.Addr().String() }))
	return l
}

func (a *appliance) restartVault() { a.vault.Store(New(a.config)) }

func (a *appliance) as(caller *machine.Service) *ipc.Client {
	return ipctest.As(a.t, caller, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == api.VaultUnlock.Path() {
			a.keysSent.Add(1)
		}
		a.vault.Load().ServeHTTP(w, r)
	}))
}

func (a *appliance) openVolume(_ context.Context, k api.VolumeKey) (ipc.None, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if k.Format && !a.mounted.Load() {
		a.volumeKey = k.Key
		a.formats++
	}
	if len(k.Key) != 64 || !bytes.Equal(k.Key, a.volumeKey) {
		return ipc.None{}, errors.New("no file system")
	}
	a.mounted.Store(true)
	return ipc.None{}, nil
}

func (a *appliance) unlock(opts owner.Options) (owner.Result, error) {
	if opts.Show == nil {
		opts.Show = func(key string) error {
			a.shown = append(a.shown, key)
			return nil
		}
	}
	return a.home.Unlock(a.t.Context(), opts)
}

func (a *appliance) mustUnlock(opts owner.Options) owner.Result {
	a.t.Helper()
	result, err := a.unlock(opts)
	if err != nil {
		a.t.Fatal(err)
	}
	if state, err := api.GatewayStatus.Do(a.t.Context(), a.home.Client(), ipc.None{}); err != nil || state.Locked {
		a.t.Fatalf("after the unlock: %+v, %v", state, err)
	}
	return result
}

// staysLocked checks that an unlock fails for that reason, and changes nothing.
func (a *appliance) staysLocked(opts owner.Options, reason string) {
	a.t.Helper()
	disk, pins, formats := a.disk.bytes(), must(json.Marshal(a.home.State)), a.formats
	if _, err := a.unlock(opts); err == nil || !strings.Contains(err.Error(), reason) {
		a.t.Fatalf("got %v, want %q", err, reason)
	}
	if a.mounted.Load() || a.formats != formats || !bytes.Equal(disk, a.disk.bytes()) || !bytes.Equal(pins, must(json.Marshal(a.home.State))) {
		a.t.Fatal("the volume is open, or it, the key sectors or the pins have changed")
	}
}

// sendsNoKey is staysLocked, where the owner's side refuses.
func (a *appliance) sendsNoKey(opts owner.Options, reason string) {
	a.t.Helper()
	a.keysSent.Store(0)
	a.staysLocked(opts, reason)
	if a.keysSent.Load() != 0 {
		a.t.Fatal("a key was sent")
	}
}

func (a *appliance) dataKey() string {
	a.t.Helper()
	keys, err := api.Keys.Do(a.t.Context(), a.as(machine.Store), ipc.None{})
	if err != nil {
		a.t.Fatal(err)
	}
	return string(keys[0].Key)
}
