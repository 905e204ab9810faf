package sentinel

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/machine"
)

// The services that call connectors, as kinds of caller beside the jobs.
const (
	store   job.Kind = "store"
	gateway job.Kind = "gateway"
)

// A route says what a connector's call is, and who may make it.
type route struct {
	class   action.Class // none for a call that stays inside the appliance and changes nothing
	callers []job.Kind
	adds    label.Set // to the caller, before the reply
}

// routes is who may call what. Any other call of a connector is the owner's alone.
var routes = map[ipc.Endpoint]route{
	api.ModelChat.Endpoint:   {class: action.Send, callers: []job.Kind{job.Agent, job.Errand, store}},
	api.ModelEmbed.Endpoint:  {class: action.Send, callers: []job.Kind{store}},
	api.ModelGet.Endpoint:    {callers: []job.Kind{job.Agent, job.Errand, store, gateway}},
	api.ModelUsage.Endpoint:  {callers: []job.Kind{gateway}},
	api.SearchQuery.Endpoint: {class: action.Read, callers: []job.Kind{job.Agent, job.Errand}, adds: label.Untrusted},
}

// setTime bounds a connector's trial of a new setting.
const setTime = 5 * time.Minute

// connectorCall returns the connector's call that r makes, if it makes one.
func connectorCall(r *http.Request) (e ipc.Endpoint, ok bool) {
	e.Service, e.Name, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/api/"), "/")
	service := machine.Named(e.Service)
	return e, r.Method == http.MethodPost && service != nil && service.Connector && e.Path() == r.URL.Path &&
		e.Name != "" && strings.Trim(e.Name, "abcdefghijklmnopqrstuvwxyz.") == ""
}

// Connectors answers a job's calls of connectors.
func (s *Sentinel) Connectors(info job.Info, entry label.Entry) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.relay(w, r, info, entry) })
}

// relay decides and records a call of a connector, and passes it on.
func (s *Sentinel) relay(w http.ResponseWriter, r *http.Request, caller job.Info, entry label.Entry) {
	e, ok := connectorCall(r)
	route := routes[e]
	a := &action.Action{Job: caller, Labels: entry.Labels(), Class: route.class, Via: action.Connector, Target: action.Target{Host: cut(e.Service, 64)}, Summary: e.Name}
	if !ok || !slices.Contains(route.callers, caller.Kind) {
		reason := fmt.Sprintf("%.100q is not a call that this %s may make", r.URL.Path, caller.Kind)
		ipc.WriteError(w, http.StatusForbidden, ipc.Errorf(ipc.Forbidden, "%v", s.refuse(a, byTable, "", reason)))
		return
	}
	limit := int64(action.MaxPayload)
	if toModel(a) {
		limit = ipc.MaxRequest
	}
	body, ok := readBody(w, r, limit)
	if !ok {
		return
	}
	if a.Labels, a.Size = entry.Labels(), int64(len(body)); toModel(a) {
		a.Digest = sha256.Sum256(body) // the log keeps no prompt
	} else {
		a.Payload = body
	}
	if route.class != "" {
		if err := s.Authorize(r.Context(), a, entry); err != nil {
			ipc.WriteError(w, http.StatusForbidden, ipc.Errorf(api.CodeRefused, "%v", err))
			return
		}
	}
	entry.Add(route.adds)
	resp, err := s.client.Post(r.Context(), e, bytes.NewReader(body)) //nolint:bodyclose // reply closes it
	reply(w, resp, err)
}

func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if err != nil {
		ipc.WriteError(w, http.StatusBadRequest, fmt.Errorf("read the call, which may have up to %d KiB: %w", limit>>10, err))
	}
	return body, err == nil
}

func reply(w http.ResponseWriter, resp *http.Response, err error) {
	if err != nil {
		ipc.WriteError(w, http.StatusUnprocessableEntity, err)
		return
	}
	ipc.Relay(w, resp)
}

// relayOwner records a call that only the owner may make, and passes it on.
// Its body may hold a key, so the record has none of it.
func (s *Sentinel) relayOwner(w http.ResponseWriter, r *http.Request, e ipc.Endpoint) {
	body, ok := readBody(w, r, action.MaxPayload)
	if !ok {
		return
	}
	if e.Name == "set" {
		resp, err := s.bind(e, body) //nolint:bodyclose // reply closes it
		reply(w, resp, err)
	} else if err := s.record(e.Service+" "+e.Name, action.Target{}, ""); err != nil {
		reply(w, nil, err)
	} else {
		resp, err := s.client.Post(r.Context(), e, bytes.NewReader(body)) //nolint:bodyclose // reply closes it
		reply(w, resp, err)
	}
}

// bind lets a connector reach the address in its `set` call while it tries it,
// and from then on if it takes the setting. The owner's hanging up does not
// end the call: the connector and Sentinel must agree on how it went.
func (s *Sentinel) bind(e ipc.Endpoint, body []byte) (*http.Response, error) {
	var setting struct {
		URL string `json:"url"`
	}
	if json.Unmarshal(body, &setting) != nil || setting.URL == "" {
		return nil, errors.New(`the setting needs a "url", such as https://api.example.com/v1`)
	}
	target, err := action.OwnerTarget(setting.URL)
	if err != nil {
		return nil, err
	}
	s.binding.Lock()
	defer s.binding.Unlock()
	if err := s.record(e.Service+" set: trying", target, ""); err != nil {
		return nil, err
	}
	s.trying.Store(e.Service, target)
	defer s.trying.Delete(e.Service)
	resp, err := s.callWhole(e, body)
	if err != nil || resp.StatusCode != http.StatusOK {
		return resp, err
	}
	return resp, s.change(e.Service+" set", target, "", func(set *settings) {
		bound := map[string]action.Target{}
		maps.Copy(bound, set.Connectors)
		bound[e.Service], set.Connectors = target, bound
	})
}

// callWhole makes a call within setTime, and returns a reply that is already read.
func (s *Sentinel) callWhole(e ipc.Endpoint, body []byte) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(s.ctx, setTime)
	defer cancel()
	resp, err := s.client.Post(ctx, e, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, action.MaxPayload))
	resp.Body = io.NopCloser(bytes.NewReader(answer))
	return resp, err
}

// ConnectorTarget reports whether the owner has pointed that connector at t.
func (s *Sentinel) ConnectorTarget(connector *machine.Service, t action.Target) bool {
	trying, _ := s.trying.Load(connector.Name)
	bound, ok := s.settings.Load().Connectors[connector.Name]
	return trying == t || ok && bound == t
}
