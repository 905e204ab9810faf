package main

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"bailey/packages/api"
	"bailey/packages/audit"
	"bailey/packages/gateway"
	"bailey/packages/ipc"
	"bailey/packages/ipc/ipctest"
	"bailey/packages/machine"
	"bailey/packages/owner"
)

// homeBefore returns an owner whose gateway is unlocked, and relays to services.
func homeBefore(t *testing.T, services *ipc.Mux) *owner.Home {
	t.Helper()
	c := gateway.Config{StateDir: t.TempDir(), Unlocked: func() bool { return true }, Services: ipctest.As(t, machine.Gateway, services)}
	home, homeErr := owner.Create(t.TempDir())
	certificate, certificateErr := gateway.Certificate(c.StateDir)
	l, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(homeErr, certificateErr, listenErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	err := errors.Join(json.Unmarshal(home.Public(), &c.Owner), home.Update(func(s *owner.State) {
		s.Address, s.Certificate = l.Addr().String(), certificate.Certificate[0]
	}))
	g, gatewayErr := gateway.New(c)
	if err := errors.Join(err, gatewayErr); err != nil {
		t.Fatal(err)
	}
	go func() { _ = g.ServeTLS(l) }()
	return home
}

func TestCutLogAtUnlockPausesTheAgent(t *testing.T) {
	key, keyErr := audit.NewKey()
	log, err := audit.Open(t.TempDir(), key)
	if err := errors.Join(keyErr, err); err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	older, olderErr := log.Prove(0)
	if _, err := log.Commit(&audit.Entry{Event: audit.Erased}); errors.Join(olderErr, err) != nil {
		t.Fatal(olderErr, err)
	}

	var started, rolledBack, paused atomic.Bool
	sentinel := ipc.NewMux()
	api.AuditProve.Handle(sentinel, func(_ context.Context, n int64) (api.AuditProof, error) {
		switch {
		case !started.Swap(true):
			return api.AuditProof{}, ipc.Errorf(ipc.Unavailable, "starting")
		case rolledBack.Load():
			return older, nil
		}
		return log.Prove(n)
	}, machine.Gateway)
	api.Pause.Handle(sentinel, func(_ context.Context, on bool) (ipc.None, error) {
		paused.Store(on)
		return ipc.None{}, nil
	}, machine.Gateway)
	home := homeBefore(t, sentinel)

	if err := checkHistory(t.Context(), home); err != nil || paused.Load() {
		t.Fatalf("the whole log: %v, paused %v", err, paused.Load())
	}
	rolledBack.Store(true)
	for range 2 { // the first refusal must not move the checkpoint
		if err := checkHistory(t.Context(), home); !errors.Is(err, audit.ErrRewritten) || !paused.Swap(false) {
			t.Errorf("the older log: %v, or the agent was not paused", err)
		}
	}
}
