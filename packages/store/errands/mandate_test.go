package errands

import (
	"context"
	"strings"
	"testing"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/ipc/ipctest"
	"bailey/packages/machine"
	"bailey/packages/tool"
)

func TestAMandatesCardOpensWithWhatWillNotAsk(t *testing.T) {
	asked := make(chan string, 1)
	mux := ipc.NewMux()
	api.LoginsList.Handle(mux, func(context.Context, ipc.None) ([]api.SiteLogin, error) {
		return []api.SiteLogin{{Site: "https://shop.test", User: "ann"}}, nil
	}, machine.Store)
	api.Ask.Handle(mux, func(_ context.Context, q api.Question) (ipc.None, error) {
		asked <- q.Text
		return ipc.None{}, ipc.Errorf(api.CodeRefused, "denied")
	}, machine.Store)
	d := &Desk{Config: Config{Services: ipctest.As(t, machine.Store, mux)}}
	_, _, err := d.mandate(t.Context(), tool.Call{}, mandateArgs{Site: "shop.test", Brief: "Find my invoice."})
	if ipc.Code(err) != api.CodeRefused {
		t.Fatal(err)
	}
	if card := <-asked; !strings.HasPrefix(card, mandateTerms) || !strings.HasSuffix(card, "Find my invoice.") {
		t.Errorf("the card says %q", card)
	}
}
