// Package ipctest connects a test to a service without sockets of the machine.
package ipctest

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"bailey/packages/ipc"
	"bailey/packages/machine"
)

// As returns a client whose calls reach h as calls from caller.
func As(t testing.TB, caller *machine.Service, h http.Handler) *ipc.Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(w, r.WithContext(ipc.WithCaller(r.Context(), caller)))
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return &ipc.Client{Transport: server.Client().Transport, Base: server.URL}
}
