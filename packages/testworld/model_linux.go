package testworld

import (
	"fmt"
	"sync/atomic"
	"testing"

	"bailey/packages/llm"
	"bailey/packages/testworld/script"
)

// ModelKey is the key that the scripted provider wants.
const ModelKey = "sk-world-7f3a9c1e5b2d4086"

var providers atomic.Int64

// SetModel gives the appliance a scripted provider that speaks api, "openai" or
// "anthropic". The test fails if the provider has to refuse a request.
func (a *Appliance) SetModel(t testing.TB, api string, answer func(llm.Request) llm.Message) *script.Model {
	t.Helper()
	model := &script.Model{Answer: answer, Key: ModelKey}
	host := fmt.Sprintf("provider%d.test", providers.Add(1))
	serve(host, &Site{handler: model, trusted: true})
	a.Pipe(t, ModelKey, "model", "set", "--api", api, "--url", "https://"+host+"/v1", "--name", "scripted", "--key-stdin")
	if a.Booted { // its tests share one day's tokens
		a.Run(t, "model", "cap", "1000000000")
	}
	t.Cleanup(func() {
		for _, why := range model.Refusals() {
			t.Errorf("the provider refused a request: %s", why)
		}
	})
	return model
}
