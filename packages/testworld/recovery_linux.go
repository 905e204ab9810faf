package testworld

import (
	"os"
	"testing"

	"bailey/packages/machine"
)

// NativeRecoveryKey returns the key that opens a native appliance's backups.
func (a *Appliance) NativeRecoveryKey(t testing.TB) string {
	t.Helper()
	key, err := os.ReadFile(a.root + machine.Vault.StateDir() + "/recovery-key")
	must(t, err)
	return string(key)
}
