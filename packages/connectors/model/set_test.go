package model

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/llm"
	"bailey/packages/testworld/script"
)

func TestNothingComesFromTheEnvironment(t *testing.T) {
	r := newRig(t, "")
	t.Setenv("OPENAI_API_KEY", testKey)
	t.Setenv("OPENAI_BASE_URL", r.url)
	r.fails(api.CodeNoModel, "bailey model")
	if _, err := api.ModelSet.Do(t.Context(), r.client, api.ModelSetting{Model: api.Model{API: "openai", URL: r.url, Name: "m"}}); err == nil {
		t.Error("the server got a key that the owner never gave")
	}
}

func TestAddressesAsPeopleTypeThem(t *testing.T) {
	r := newRig(t, "")
	for name := range dialects {
		for _, path := range []string{"", "/", "/v1", "/v1/ ", "/v1/chat/completions", "/v1/messages/", "/api/chat", "/v1/models#x"} {
			if got := r.set(api.Model{API: name, URL: r.url + path, Name: "m"}); got.URL != r.url+"/v1" {
				t.Errorf("%q became %s", path, got.URL)
			}
		}
	}
	for _, prefix := range []string{"/v1beta/openai", "/unversioned", "/api/v4"} {
		url := serve(t, func(w http.ResponseWriter, req *http.Request) {
			req.URL.Path = strings.Replace(req.URL.Path, prefix, "/v1", 1)
			r.model.ServeHTTP(w, req)
		})
		if got := r.set(api.Model{API: "openai", URL: url + prefix, Name: "m"}); got.URL != url+prefix {
			t.Errorf("%q became %s", prefix, got.URL)
		}
	}
}

func TestFailedSetKeepsTheOldModel(t *testing.T) {
	r := newRig(t, "openai")
	page := serve(t, func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "" {
			t.Error("the old key went to another server")
		}
		fmt.Fprint(w, "<html>Welcome</html>")
	})
	for words, change := range map[string]func(*api.ModelSetting){
		"valid key":      func(s *api.ModelSetting) { s.Key = "wrong" },
		"only the key":   func(s *api.ModelSetting) { s.Key = "a\nb" },
		"not this API":   func(s *api.ModelSetting) { s.URL = page },
		"no such model":  func(s *api.ModelSetting) { s.URL += "/v2" },
		"must look like": func(s *api.ModelSetting) { s.URL = "ftp://x" },
		"no password":    func(s *api.ModelSetting) { s.URL += "?key=secret" },
		"API must be":    func(s *api.ModelSetting) { s.API = "other" },
		"model's name":   func(s *api.ModelSetting) { s.Name = " " },
		"context must":   func(s *api.ModelSetting) { s.Context = -1 },
		"no embeddings":  func(s *api.ModelSetting) { s.API, s.Embedding = "anthropic", "e" },
	} {
		setting := api.ModelSetting{Model: api.Model{API: "openai", URL: r.url, Name: "new"}}
		change(&setting)
		if _, err := api.ModelSet.Do(t.Context(), r.client, setting); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	r.restart()
	if got := must(api.ModelGet.Do(t.Context(), r.client, ipc.None{}))(t); got.Name != "m" {
		t.Errorf("the model is %+v", got)
	}
	must(api.ModelSet.Do(t.Context(), r.client, api.ModelSetting{Model: api.Model{API: "openai", URL: r.url, Name: "new"}}))(t)
	r.chat(hi) // with the old key
}

func TestContextIsLearnt(t *testing.T) {
	r := newRig(t, "")
	for _, c := range []struct{ api, path, body string }{
		{"openai", "/v1/models", `{"data":[{"id":"x","max_model_len":9},{"id":"m","max_model_len":5000}]}`},
		{"openai", "/props", `{"default_generation_settings":{"n_ctx":5000}}`},
		{"openai", "/api/ps", `{"models":[{"name":"m:latest","context_length":5000}]}`},
		{"anthropic", "/v1/models/m", `{"id":"m-20270101","max_input_tokens":5000}`},
	} {
		url := serve(t, func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Path == c.path {
				fmt.Fprint(w, c.body)
			} else {
				r.model.ServeHTTP(w, req)
			}
		})
		if got := r.set(api.Model{API: c.api, URL: url, Name: "m"}); got.Context != 5000 {
			t.Errorf("%s: context %d", c.path, got.Context)
		}
		if got := r.set(api.Model{API: c.api, URL: url, Name: "m", Context: 2048}); got.Context != 2048 {
			t.Errorf("the owner's context became %d", got.Context)
		}
	}
}

func TestTooLong(t *testing.T) {
	r := newRig(t, "")
	r.set(api.Model{API: "anthropic", Name: "m", URL: serve(t, (&script.Model{Context: 2000}).ServeHTTP)})
	if _, err := r.try(llm.Request{Messages: []llm.Message{user(strings.Repeat("word ", 3000))}}); ipc.Code(err) != api.CodeTooLong {
		t.Errorf("got %v", err)
	}
}

func TestEmbeddings(t *testing.T) {
	r := newRig(t, "openai")
	embed := func(texts ...string) (api.Embeddings, error) { return api.ModelEmbed.Do(t.Context(), r.client, texts) }
	if _, err := embed("a"); ipc.Code(err) != api.CodeNoModel {
		t.Errorf("without an embedding model: %v", err)
	}
	r.set(api.Model{API: "openai", URL: r.url, Name: "m", Embedding: "e"})
	got := must(embed("a cat", "dog", "Cat a"))(t)
	if v := got.Vectors; got.Model != "e" || !slices.Equal(v[0], v[2]) || slices.Equal(v[0], v[1]) || r.tokens().Today.Counted == 0 {
		t.Errorf("got %+v", got)
	}
	for second, want := range map[string]string{
		`{"index":0,"embedding":[2]}`: "[[2] [1]]", `{"index":1,"embedding":[2]}`: "[]", `{"index":2,"embedding":[2]}`: "[]", `{"embedding":[2,3]}`: "[]",
	} {
		r.intercept(func(w http.ResponseWriter, _ string) bool {
			fmt.Fprintf(w, `{"data":[{"index":1,"embedding":[1]},%s]}`, second)
			return true
		})
		if got, err := embed("a", "b"); fmt.Sprint(got.Vectors) != want || (err != nil) != (want == "[]") {
			t.Errorf("%s: got %v, %v", second, got, err)
		}
	}
	must(api.ModelCap.Do(t.Context(), r.client, 0))(t)
	if _, err := embed("a"); ipc.Code(err) != api.CodeCapped {
		t.Errorf("over the cap: %v", err)
	}
}
