package connections

import (
	"context"
	"testing"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/ipc/ipctest"
	"bailey/packages/label"
	"bailey/packages/machine"
)

func TestATriggerIsUntrustedAndNamesItsRealSender(t *testing.T) {
	mux, heard := ipc.NewMux(), make(chan api.Trigger, 2)
	Reports{Trigger: func(_ context.Context, in api.Trigger) error { heard <- in; return nil }}.Routes(mux)
	sent := api.Trigger{Kind: "mail", Labels: label.Mail}
	if _, err := api.ReportTrigger.Do(t.Context(), ipctest.As(t, machine.Gateway, mux), sent); ipc.Code(err) != ipc.Forbidden {
		t.Fatalf("a service that is no connector got %v", err)
	}
	if _, err := api.ReportTrigger.Do(t.Context(), ipctest.As(t, machine.Search, mux), sent); err != nil {
		t.Fatal(err)
	}
	if got := <-heard; got.Kind != "search" || got.Labels != label.Mail|label.Untrusted {
		t.Errorf("%+v", got)
	}
}
