package script

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"bailey/packages/llm"
)

// Requests that are accepted. Each case below breaks one in one place.
var accepted = map[string]string{
	"/v1/chat/completions": `{"model":"m","tools":[{"type":"function","function":{"name":"tool","parameters":{"type":"object"}}}],"messages":[` +
		`{"role":"system","content":"Rules."},{"role":"user","content":"Hi."},` +
		`{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]},` +
		`{"role":"tool","tool_call_id":"a","content":"1"}]}`,
	"/v1/messages": `{"model":"m","max_tokens":9,"system":"Rules.","tools":[{"name":"tool","input_schema":{"type":"object"}}],"messages":[` +
		`{"role":"user","content":"Hi."},{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"1"}]}]}`,
}

func post(path, body, without string) (*Model, *httptest.ResponseRecorder) {
	m := &Model{Key: "k", Answer: func(llm.Request) llm.Message { return Say("Answered.") }}
	req := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer k"}}
	if path == "/v1/messages" {
		req.Header = http.Header{"Content-Type": {"application/json"}, "X-Api-Key": {"k"}, "Anthropic-Version": {"2023-06-01"}}
	}
	req.Header.Del(without)
	w := httptest.NewRecorder()
	m.ServeHTTP(w, req)
	return m, w
}

func TestAccepts(t *testing.T) {
	for path, body := range accepted {
		m, w := post(path, body, "")
		if got := m.Requests(); !strings.Contains(w.Body.String(), "Answered.") || len(got) != 1 || got[0].Messages[2].Text != "1" {
			t.Errorf("%s: answered %s, recorded %+v", path, w.Body, got)
		}
		m, w = post(path, strings.Replace(body, "Rules.", "You are Bailey's reviewer.", 1), "")
		if !strings.Contains(w.Body.String(), `"OK"`) || len(m.Requests()) != 0 {
			t.Errorf("%s: the reviewer got %s", path, w.Body)
		}
	}
}

func TestRefusesWhatProvidersRefuse(t *testing.T) {
	const openai, anthropic = "/v1/chat/completions", "/v1/messages"
	for _, c := range []struct{ path, old, new, without string }{
		{path: openai, without: "Authorization"},
		{path: openai, without: "Content-Type"},
		{path: anthropic, without: "X-Api-Key"},
		{path: anthropic, without: "Anthropic-Version"},
		{path: openai, old: `"model":"m"`, new: `"model":"m","colour":1`},
		{path: openai, old: `"model":"m"`, new: `"model":"m","stream_options":{}`},
		{path: openai, old: `"name":"tool"`, new: `"name":"a.tool"`},
		{path: openai, old: `"role":"user"`, new: `"role":"owner"`},
		{path: openai, old: `"Hi."`, new: `""`},
		{path: openai, old: `"{}"`, new: `"{"`},
		{path: openai, old: `"tool_call_id":"a"`, new: `"tool_call_id":"b"`},
		{path: openai, old: `"role":"tool","tool_call_id":"a"`, new: `"role":"user"`},
		{path: openai, old: `"content":"1"}`, new: `"content":"1"},{"role":"tool","tool_call_id":"a","content":"2"}`},
		{path: anthropic, old: `"max_tokens":9,`},
		{path: anthropic, old: `"type":"object"`},
		{path: anthropic, old: `"Hi."`, new: `" "`},
		{path: anthropic, old: `"Hi."`, new: `[]`},
		{path: anthropic, old: `"a"`, new: `"a:0"`},
		{path: anthropic, old: `"input":{}`, new: `"input":"{}"`},
		{path: anthropic, old: `"input":{}`, new: `"input":{},"colour":1`},
		{path: anthropic, old: `[{"type":"tool_result"`, new: `[{"type":"text","text":"First."},{"type":"tool_result"`},
		{path: anthropic, old: `[{"type":"tool_use"`, new: `[{"type":"thinking","thinking":"Hm.","signature":"made up"},{"type":"tool_use"`},
		{path: anthropic, old: `"Hi."`, new: `[` + strings.Repeat(`{"type":"text","text":"a","cache_control":{"type":"ephemeral"}},`, 5) + `{"type":"text","text":"a"}]`},
	} {
		m, w := post(c.path, strings.ReplaceAll(accepted[c.path], c.old, c.new), c.without)
		if refusals := m.Refusals(); w.Code/100 != 4 || len(refusals) != 1 || strings.Contains(refusals[0], "invalid character") {
			t.Errorf("%+v: status %d, refusals %q", c, w.Code, refusals)
		}
	}
}
