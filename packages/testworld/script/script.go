// Package script is a model provider for tests. It speaks OpenAI's and
// Anthropic's APIs, refuses what they refuse, and takes its answers from a
// function.
package script

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"bailey/packages/api"
	"bailey/packages/llm"
)

// A Model serves /v1/chat/completions, /v1/messages, /v1/embeddings and
// /v1/models. Set its fields before it serves.
type Model struct {
	// Answer may block, and is called in parallel. It never sees the request
	// with which a model is tried. Calls without an ID get one. Over OpenAI's
	// API the parts of the system prompt arrive joined, as System[0].
	Answer func(llm.Request) llm.Message

	// Review takes the requests of Sentinel's reviewer, which come at any
	// moment, in Answer's place. If it is nil they are answered with "OK".
	Review func(llm.Request) llm.Message

	Key     string // if set, every request must carry it
	Context int    // if set, it is announced, and longer prompts are refused

	mu      sync.Mutex
	records []Record
}

// A Record is a request that arrived.
type Record struct {
	Path    string
	Header  http.Header
	Body    []byte
	Request llm.Request // of a chat request that was accepted
	Refused string      // why it was not
}

// Say returns an answer in words.
func Say(text string) llm.Message { return llm.Message{Role: llm.Assistant, Text: text} }

// Call returns an answer that calls one tool. It panics if arguments do not encode.
func Call(tool string, arguments any) llm.Message {
	return llm.Message{Role: llm.Assistant, Calls: []llm.ToolCall{{Name: tool, Arguments: encode(arguments)}}}
}

// Records returns every request so far.
func (m *Model) Records() []Record {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.records)
}

// Requests returns what Answer was asked so far.
func (m *Model) Requests() []llm.Request {
	var requests []llm.Request
	for _, r := range m.Records() {
		if len(r.Request.Messages) > 0 && !isProbe(r.Request) && !isReview(r.Request) {
			requests = append(requests, r.Request)
		}
	}
	return requests
}

// Refusals returns why each refused request was refused.
func (m *Model) Refusals() []string {
	var reasons []string
	for _, r := range m.Records() {
		if r.Refused != "" {
			reasons = append(reasons, r.Refused)
		}
	}
	return reasons
}

// An exchange is a chat request and its answer.
type exchange struct {
	llm.Request
	model         string
	stream, usage bool
	answer        llm.Message
	input, output int
}

var errKey = errors.New("missing or incorrect API key")

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	record := Record{Path: r.URL.Path, Header: r.Header, Body: body}
	respond, err := m.accept(r, &record)
	if err != nil {
		record.Refused = err.Error()
	}
	m.mu.Lock()
	m.records = append(m.records, record)
	m.mu.Unlock()
	switch {
	case errors.Is(err, errKey):
		refuse(w, http.StatusUnauthorized, "authentication_error", err)
	case err != nil:
		refuse(w, http.StatusBadRequest, "invalid_request_error", err)
	default:
		respond(w)
	}
}

// accept checks a request, and returns how to answer it.
func (m *Model) accept(r *http.Request, record *Record) (func(http.ResponseWriter), error) {
	anthropic := r.URL.Path == "/v1/messages" || r.Header.Get("Anthropic-Version") != ""
	if m.Key != "" && (anthropic && r.Header.Get("X-Api-Key") != m.Key || !anthropic && r.Header.Get("Authorization") != "Bearer "+m.Key) {
		return nil, errKey
	}
	if r.Method == http.MethodPost && !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return nil, errors.New("the body must be application/json")
	}
	switch route := r.Method + " " + r.URL.Path; {
	case route == "POST /v1/chat/completions":
		return m.chat(record, readOpenAI, writeOpenAI)
	case route == "POST /v1/messages" && r.Header.Get("Anthropic-Version") != "2023-06-01":
		return nil, errors.New("anthropic-version: header is required")
	case route == "POST /v1/messages":
		return m.chat(record, readAnthropic, writeAnthropic)
	case route == "POST /v1/embeddings":
		return embed(record.Body)
	case strings.HasPrefix(route, "GET /v1/models") && m.Context > 0:
		return func(w http.ResponseWriter) { writeJSON(w, object{"max_input_tokens": m.Context}) }, nil
	}
	return func(w http.ResponseWriter) {
		refuse(w, http.StatusNotFound, "not_found_error", errors.New("no such path"))
	}, nil
}

func (m *Model) chat(record *Record, read func([]byte) (*exchange, error), write func(http.ResponseWriter, *exchange)) (func(http.ResponseWriter), error) {
	x, err := read(record.Body)
	if err == nil {
		err = x.check()
	}
	if err != nil {
		return nil, err
	}
	if x.input = tokens(string(record.Body)); m.Context > 0 && x.input > m.Context {
		return nil, fmt.Errorf("prompt is too long: %d tokens > %d maximum", x.input, m.Context)
	}
	record.Request = x.Request
	return func(w http.ResponseWriter) {
		x.answer = m.answer(x.Request)
		x.output = tokens(encode(x.answer))
		write(w, x)
	}, nil
}

func (m *Model) answer(req llm.Request) llm.Message {
	switch {
	case isReview(req) && m.Review != nil:
		return m.Review(req)
	case isReview(req) || isProbe(req):
		return Say("OK")
	}
	answer := m.Answer(req)
	answer.Calls = slices.Clone(answer.Calls)
	for i, c := range answer.Calls {
		if c.ID == "" {
			answer.Calls[i].ID = "call_" + rand.Text()
		}
	}
	return answer
}

func isProbe(req llm.Request) bool {
	return len(req.Messages) == 1 && req.Messages[0].Text == api.ModelProbe
}

func isReview(req llm.Request) bool {
	return len(req.System) > 0 && strings.HasPrefix(req.System[0], "You are Bailey's reviewer.")
}

// tokens counts one for four bytes, and at least one a word.
func tokens(text string) int { return max(len(text)/4, len(words(text))) }

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
