package ipc_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"bailey/packages/ipc"
	"bailey/packages/ipc/ipctest"
	"bailey/packages/machine"
)

func TestOnlyListedCallersMayCall(t *testing.T) {
	count := ipc.NewCall[string, int]("store", "count")
	mux := ipc.NewMux()
	count.Handle(mux, func(ctx context.Context, name string) (int, error) {
		body, err := io.ReadAll(ipc.Body(ctx))
		return len(name) + len(body), err
	}, machine.Gateway)

	const size = ipc.MaxRequest + 1
	n, err := count.Upload(t.Context(), ipctest.As(t, machine.Gateway, mux), "abc", strings.NewReader(strings.Repeat("\n", size)))
	if n != 3+size || err != nil {
		t.Errorf("the gateway's upload = %d, %v", n, err)
	}
	for _, caller := range []*machine.Service{machine.Model, nil} {
		if _, err := count.Do(t.Context(), ipctest.As(t, caller, mux), ""); ipc.Code(err) != ipc.Forbidden {
			t.Errorf("a call from %v: %v", caller, err)
		}
	}
}

func TestACutIsNeverAnEnd(t *testing.T) {
	stream, download := ipc.NewStream[ipc.None, int]("store", "stream"), ipc.NewDownload[ipc.None]("store", "download")
	mux := ipc.NewMux()
	stream.Handle(mux, func(_ context.Context, _ ipc.None, emit func(int) error) error {
		_ = emit(0)
		panic(http.ErrAbortHandler)
	}, machine.Gateway)
	download.Handle(mux, func(context.Context, ipc.None) (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader(strings.Repeat("x", 1<<20)), iotest.ErrReader(errors.New("disk")))), nil
	}, machine.Gateway)
	client := ipctest.As(t, machine.Gateway, mux)

	events := 0
	err := stream.Do(t.Context(), client, ipc.None{}, func(int) error { events++; return nil })
	if events != 1 || ipc.Code(err) != ipc.Unavailable {
		t.Errorf("a cut stream gave %d events and %v", events, err)
	}
	body, err := download.Do(t.Context(), client, ipc.None{})
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	if _, err := io.ReadAll(body); err == nil {
		t.Error("a cut download ended cleanly")
	}
}
