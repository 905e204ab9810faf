// Package accounttest stands in for the vault in a connector's tests.
package accounttest

import (
	"context"
	"sync"
	"testing"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/ipc/ipctest"
	"bailey/packages/machine"
)

// Vault returns connector's client of an empty vault that keeps sealed secrets in memory.
func Vault(t testing.TB, connector *machine.Service) *ipc.Client {
	var sealed sync.Map
	mux := ipc.NewMux()
	api.SealedPut.Handle(mux, func(_ context.Context, s api.Sealed) (ipc.None, error) {
		sealed.Store(s.Name, s.Data)
		return ipc.None{}, nil
	}, connector)
	api.SealedGet.Handle(mux, func(_ context.Context, name string) ([]byte, error) {
		value, _ := sealed.Load(name)
		data, _ := value.([]byte)
		return data, nil
	}, connector)
	return ipctest.As(t, connector, mux)
}
