package vault

import (
	"fmt"
	"net"
	"os"

	"github.com/google/go-tpm/tpm2/transport/linuxtpm"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/machine"
	"bailey/packages/vault/tpm"
)

// Main runs the vault.
func Main(l net.Listener) error {
	c := Config{Dir: machine.Vault.Dir(), StateDir: machine.Vault.StateDir(), Services: ipc.Local()}
	wire, err := linuxtpm.Open(machine.TPMDevice)
	if err != nil {
		return fmt.Errorf("this machine needs a TPM 2.0: %w", err)
	}
	c.TPM = tpm.New(wire)
	if c.Owner, err = api.ReadOwner(machine.OwnerFile); err != nil {
		return err
	}
	if c.EventLog, err = os.ReadFile(machine.EventLog); err != nil {
		return err
	}
	if c.Disk, err = os.OpenFile(machine.KeysDevice, os.O_RDWR, 0); err != nil {
		return err
	}
	if c.Boot, err = os.OpenFile(machine.BootDevice, os.O_RDWR, 0); err != nil {
		return err
	}
	released, err := os.ReadFile(machine.ReleasedFile)
	if err != nil {
		return err
	}
	c.Released = machine.ParseReleased(string(released))
	return ipc.Serve(l, New(c))
}
