package model

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"bailey/packages/api"
	"bailey/packages/connectors/account/accounttest"
	"bailey/packages/ipc"
	"bailey/packages/ipc/ipctest"
	"bailey/packages/llm"
	"bailey/packages/machine"
	"bailey/packages/testworld/script"
)

const testKey = "sk-test/0123456789+abcdef"

// A rig is the connector, set to a scripted model, as Sentinel sees it.
type rig struct {
	*testing.T
	vault, client *ipc.Client
	dir, url      string
	service       *service
	model         *script.Model

	mu       sync.Mutex
	override func(w http.ResponseWriter, body string) bool // true if it has answered
}

func eachAPI(t *testing.T, test func(*rig)) {
	for name := range dialects {
		t.Run(name, func(t *testing.T) { test(newRig(t, name)) })
	}
}

// newRig sets no model if apiName is empty.
func newRig(t *testing.T, apiName string) *rig {
	r := &rig{T: t, vault: accounttest.Vault(t, machine.Model), dir: t.TempDir()}
	r.model = &script.Model{Key: testKey, Answer: func(llm.Request) llm.Message { return script.Say("Hello there.") }}
	r.url = serve(t, r.serve)
	r.restart()
	if apiName != "" {
		r.set(api.Model{API: apiName, URL: r.url, Name: "m"})
	}
	return r
}

func serve(t *testing.T, h http.HandlerFunc) string {
	server := httptest.NewServer(h)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func (r *rig) serve(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	req.Body = io.NopCloser(strings.NewReader(string(body)))
	r.mu.Lock()
	override := r.override
	r.mu.Unlock()
	if override == nil || !override(w, string(body)) {
		r.model.ServeHTTP(w, req)
	}
}

func (r *rig) intercept(override func(http.ResponseWriter, string) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.override = override
}

// streams makes the server answer each request with these events.
func (r *rig) streams(events ...string) {
	r.intercept(func(w http.ResponseWriter, _ string) bool { return stream(w, events...) })
}

func stream(w http.ResponseWriter, events ...string) bool {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, e := range events {
		fmt.Fprintf(w, ": ping\r\ndata: %s\r\n\r\n", e)
	}
	return http.NewResponseController(w).Flush() == nil
}

func refuse(w http.ResponseWriter, status int, code, message string) bool {
	w.WriteHeader(status)
	return json.NewEncoder(w).Encode(block{"error": block{"code": code, "message": message}}) == nil
}

func delta(d string) string { return `{"choices":[{"delta":` + d + `}]}` }

const finish = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`

func (r *rig) restart() {
	r.service = must(open(r.vault, http.DefaultTransport, r.dir))(r.T)
	r.service.backoff = time.Millisecond
	r.client = ipctest.As(r, machine.Sentinel, r.service.routes())
}

func (r *rig) set(m api.Model) api.Model {
	r.Helper()
	return must(api.ModelSet.Do(r.Context(), r.client, api.ModelSetting{Model: m, Key: testKey}))(r.T)
}

func (r *rig) tokens() api.Tokens {
	return must(api.ModelUsage.Do(r.Context(), r.client, ipc.None{}))(r.T)
}

func (r *rig) lastBody() string {
	records := r.model.Records()
	return string(records[len(records)-1].Body)
}

// heard is what a caller got.
type heard struct {
	llm.Reply
	streamed, notices string
}

func (r *rig) try(req llm.Request) (h heard, err error) {
	err = api.ModelChat.Do(r.Context(), r.client, req, func(e llm.Event) error {
		h.streamed += e.Text
		h.notices += e.Notice
		if e.Reply != nil {
			h.Reply = *e.Reply
		}
		return nil
	})
	return h, err
}

func (r *rig) chat(messages ...llm.Message) heard {
	r.Helper()
	return must(r.try(llm.Request{Messages: messages}))(r.T)
}

// fails wants a greeting to fail with this code and these words.
func (r *rig) fails(code, words string) heard {
	r.Helper()
	h, err := r.try(llm.Request{Messages: []llm.Message{hi}})
	if err == nil || ipc.Code(err) != code || !strings.Contains(err.Error(), words) || h.Message.Role != "" {
		r.Fatalf("got %+v and error %v (code %q), want code %q and %q", h, err, ipc.Code(err), code, words)
	}
	return h
}

var hi = user("Hi.")

func user(text string) llm.Message { return llm.Message{Role: llm.User, Text: text} }

// answered returns a history in which m's calls have results.
func answered(m llm.Message) []llm.Message {
	history := []llm.Message{hi, m}
	for _, c := range m.Calls {
		history = append(history, llm.Message{Role: llm.Result, CallID: c.ID, Text: "result of " + c.Name})
	}
	return history
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}
