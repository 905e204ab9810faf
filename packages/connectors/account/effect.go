package account

import (
	"context"
	"encoding/json"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

// HandleEffect answers a call whose route is an effect.
//
// prepare may read, but changes nothing outside. The same request must give
// the same form, or an approval would not outlast a restart: leave dates and
// random IDs to commit. commit does exactly what the form says, and never
// tries twice; if it cannot tell how that went, it fails with api.CodeUnknown.
func HandleEffect[In, Form, Out any](mux *ipc.Mux, call ipc.Call[In, Out], prepare func(context.Context, In) (api.Effect, Form, error), commit func(context.Context, Form) (Out, error)) {
	ipc.NewCall[In, api.Prepared](call.Service, call.Name+api.PrepareStep).Handle(mux, func(ctx context.Context, in In) (api.Prepared, error) {
		effect, form, err := prepare(ctx, in)
		if err != nil {
			return api.Prepared{}, err
		}
		encoded, err := json.Marshal(form)
		if len(encoded) >= ipc.MaxRequest {
			err = ipc.Errorf("", "it is over %d MiB once encoded: send less", ipc.MaxRequest>>20)
		}
		return api.Prepared{Effect: effect, Form: encoded}, err
	}, machine.Sentinel)
	ipc.NewCall[Form, Out](call.Service, call.Name+api.CommitStep).Handle(mux, commit, machine.Sentinel)
}
