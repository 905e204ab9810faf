package model

import (
	"net/http"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/llm"
	"bailey/packages/testworld/script"
)

func (r *rig) limit(tokens int) { must(api.ModelCap.Do(r.Context(), r.client, tokens))(r.T) }

func TestCapHoldsUnderParallelCalls(t *testing.T) {
	eachAPI(t, func(r *rig) {
		if got := r.tokens().Cap; got != defaultCap {
			r.Fatalf("the first cap is %d", got)
		}
		r.limit(5000)
		r.model.Answer = func(req llm.Request) llm.Message { return script.Say(strings.Repeat("word", req.MaxTokens-10)) }
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() {
				if _, err := r.try(llm.Request{Messages: []llm.Message{hi}, MaxTokens: 900}); err != nil && ipc.Code(err) != api.CodeCapped {
					r.Error(err)
				}
			})
		}
		wg.Wait()
		r.restart()
		if today := r.tokens().Today; today.Counted > 5000 || today.Counted < 4500 || today.Counted != today.Input+today.Output {
			r.Errorf("under a cap of 5000: %+v", today)
		}
		r.fails(api.CodeCapped, "bailey model cap")
		r.limit(50000)
		r.chat(hi)
	})
}

func TestCallsNearTheCapTakeTurns(t *testing.T) {
	r := newRig(t, "openai")
	r.limit(defaultReply)
	var wg sync.WaitGroup
	for range 10 {
		wg.Go(func() {
			if _, err := r.try(llm.Request{Messages: []llm.Message{hi}}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func TestCrashDuringACallIsCounted(t *testing.T) {
	r := newRig(t, "openai")
	onDisk := make(chan int, 1)
	r.intercept(func(http.ResponseWriter, string) bool {
		onDisk <- must(readLedger(r.service.meter.path))(t).Days[0].Counted
		return false
	})
	r.chat(hi)
	if got := <-onDisk; got < defaultReply {
		t.Errorf("%d tokens were on disk when the provider was called", got)
	}
}

func TestUnreportedUsageIsCounted(t *testing.T) {
	r := newRig(t, "openai")
	text := strings.Repeat("word ", 1000)
	for _, usage := range []string{`{}`, `{"usage":{"prompt_tokens":-9000,"completion_tokens":-1,"total_tokens":-9001}}`} {
		before := r.tokens().Today.Counted
		r.streams(delta(`{"content":"`+text+`"}`), finish, usage, "[DONE]")
		r.chat(user(text))
		if used := r.tokens().Today.Counted - before; used < 2000 || used > 4000 {
			t.Errorf("2000 words with the usage %s counted as %d", usage, used)
		}
	}
}

func TestClockDoesNotResetTheCap(t *testing.T) {
	r := newRig(t, "openai")
	start := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	onDay := func(n int) api.Tokens {
		r.restart()
		r.service.meter.now = func() time.Time { return start.AddDate(0, 0, n) }
		return r.tokens()
	}
	onDay(0)
	r.chat(hi)
	used := r.tokens().Today
	for _, day := range []int{-1, 0} {
		if got := onDay(day).Today; !reflect.DeepEqual(got, used) {
			t.Errorf("on day %d: %+v, want %+v", day, got, used)
		}
	}
	if got := onDay(1); got.Today.Counted != 0 || !reflect.DeepEqual(got.Days[0], used) {
		t.Errorf("the next day: %+v", got)
	}

	onDay(3650)
	r.chat(hi)
	onDay(1)
	r.limit(defaultCap)
	if got := r.tokens().Today; got.Date != "2027-03-02" || got.Counted != used.Counted {
		t.Errorf("after a clock that was years ahead: %+v", got)
	}
}

func TestMeterFailsClosed(t *testing.T) {
	r := newRig(t, "openai")
	for _, content := range []string{`{"version":2,"cap":1}`, `{"version":1,"days":[null]}`, `{`} {
		if err := os.WriteFile(r.service.meter.path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := New(r.vault, http.DefaultTransport, r.dir); err == nil {
			t.Errorf("started with %s", content)
		}
	}
	if err := os.RemoveAll(r.dir); err != nil {
		t.Fatal(err)
	}
	r.fails("", "no such file")
	if n := len(r.model.Requests()); n != 0 {
		t.Errorf("%d requests left without a record", n)
	}
}
