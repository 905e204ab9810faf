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
	"sync"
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
	broker  job.Kind = "broker" // the browser connector, which must not pass for its Chromium
)

// A route says what a connector's call is, and who may make it.
type route struct {
	class   action.Class // none for a call that stays inside the appliance and changes nothing
	callers []job.Kind
	adds    label.Set // to the caller, before the reply

	own    bool // a read of the owner's own account, which any job's labels allow
	effect bool // the connector prepares it first, and class is only the floor
	site   bool // an effect whose reply carries the label of the account's first host
	clean  bool // see vouch
	large  bool // it carries files
}

// agent is the usual list of callers: the agent, or the store for it.
var agent = []job.Kind{job.Agent}

// routes is who may call what. Any other call of a connector is the owner's alone.
var routes = map[ipc.Endpoint]route{
	api.MCPServers.Endpoint: {callers: []job.Kind{store, gateway}},
	api.MCPCall.Endpoint:    {class: action.Read, callers: agent, adds: label.Untrusted, effect: true, site: true},

	api.BackupStatus.Endpoint: {callers: []job.Kind{gateway}},
	api.BackupCheck.Endpoint:  {callers: []job.Kind{store}},

	api.WalletIssue.Endpoint:     {}, // Sentinel's own, after the money gate
	api.WalletActivate.Endpoint:  {},
	api.WalletStatement.Endpoint: {},

	api.MailSearch.Endpoint:     {class: action.Read, callers: agent, own: true, adds: label.Mail | label.Untrusted},
	api.MailRead.Endpoint:       {class: action.Read, callers: agent, own: true, adds: label.Mail | label.Untrusted},
	api.MailAttachment.Endpoint: {class: action.Read, callers: agent, own: true, adds: label.Mail | label.Untrusted},
	api.MailList.Endpoint:       {class: action.Read, callers: agent, own: true, adds: label.Mail | label.Untrusted},
	api.MailUnfiltered.Endpoint: {class: action.Read, callers: agent, effect: true, adds: label.Mail | label.Untrusted},
	api.MailDraft.Endpoint:      {class: action.Write, callers: agent, effect: true, adds: label.Mail | label.Untrusted},
	api.MailChange.Endpoint:     {class: action.Write, callers: agent, effect: true, adds: label.Mail | label.Untrusted},
	api.MailSend.Endpoint:       {class: action.Send, callers: agent, effect: true, adds: label.Mail | label.Untrusted},

	api.BrowserOpen.Endpoint: {class: action.Read, callers: []job.Kind{job.Errand}, clean: true, adds: label.Untrusted},
	api.BrowserAsk.Endpoint:  {class: action.Write, callers: []job.Kind{job.Errand}, clean: true, effect: true, adds: label.Untrusted},
	api.TrayFill.Endpoint:    {callers: []job.Kind{store}, large: true},
	api.TrayTake.Endpoint:    {callers: []job.Kind{store}},
	api.MailCode.Endpoint:    {class: action.Read, callers: []job.Kind{broker}, own: true},
	api.BrowserList.Endpoint: {callers: []job.Kind{gateway}},
	api.LoginsList.Endpoint:  {callers: []job.Kind{store, gateway}},
	api.BrowserDo.Endpoint:   {class: action.Read, callers: []job.Kind{job.Errand}, clean: true, adds: label.Untrusted},

	api.ModelChat.Endpoint:       {class: action.Send, callers: []job.Kind{job.Agent, job.Errand, store}},
	api.ModelBackground.Endpoint: {class: action.Send, callers: []job.Kind{store}},
	api.ModelEmbed.Endpoint:      {class: action.Send, callers: []job.Kind{store}},
	api.ModelGet.Endpoint:        {callers: []job.Kind{job.Agent, job.Errand, store, gateway}},
	api.ModelUsage.Endpoint:      {callers: []job.Kind{gateway}},
	api.SearchGet.Endpoint:       {callers: []job.Kind{gateway}},
	api.SearchQuery.Endpoint:     {class: action.Read, callers: []job.Kind{job.Agent, job.Errand}, adds: label.Untrusted},

	api.Transcribe.Endpoint:      {class: action.Send, callers: []job.Kind{gateway}},
	api.PushKey.Endpoint:         {callers: []job.Kind{gateway}},
	api.PushTargets.Endpoint:     {callers: []job.Kind{gateway}},
	api.PushSend.Endpoint:        {class: action.Send, callers: []job.Kind{gateway}},
	api.Telegram.Status.Endpoint: {callers: []job.Kind{gateway}},
	api.TelegramReceive.Endpoint: {callers: []job.Kind{gateway}},
	api.Telegram.Send.Endpoint:   {class: action.Send, callers: []job.Kind{gateway}},
	api.WhatsApp.Status.Endpoint: {callers: []job.Kind{gateway}},
	api.WhatsAppReceive.Endpoint: {callers: []job.Kind{gateway}},
	api.WhatsAppVerify.Endpoint:  {callers: []job.Kind{gateway}},
	api.WhatsApp.Send.Endpoint:   {class: action.Send, callers: []job.Kind{gateway}},

	api.CalendarEvents.Endpoint:   {class: action.Read, callers: agent, own: true, adds: label.Calendar | label.Untrusted},
	api.CalendarFree.Endpoint:     {class: action.Read, callers: agent, own: true, adds: label.Calendar | label.Untrusted},
	api.CalendarContacts.Endpoint: {class: action.Read, callers: agent, own: true, adds: label.Calendar | label.Untrusted},
	api.CalendarComing.Endpoint:   {class: action.Read, callers: []job.Kind{store}, own: true},
	api.CalendarNames.Endpoint:    {class: action.Read, callers: []job.Kind{store}, own: true},
	api.CalendarCreate.Endpoint:   {class: action.Write, callers: agent, effect: true, adds: label.Calendar | label.Untrusted},
	api.CalendarMove.Endpoint:     {class: action.Write, callers: agent, effect: true, adds: label.Calendar | label.Untrusted},
	api.CalendarCancel.Endpoint:   {class: action.Write, callers: agent, effect: true, adds: label.Calendar | label.Untrusted},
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
	var thinking sync.Mutex // a prompt is held whole, so a job gets one at a time
	var carrying sync.Mutex // so is a large effect, for as long as its card is open
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if e, _ := connectorCall(r); e == api.ModelChat.Endpoint {
			thinking.Lock()
			defer thinking.Unlock()
		} else if routes[e].effect && (r.ContentLength < 0 || r.ContentLength > action.MaxPayload) {
			if !carrying.TryLock() {
				ipc.WriteError(w, http.StatusTooManyRequests, errors.New("nothing was done: another large call is under way. Wait for its answer"))
				return
			}
			defer carrying.Unlock()
		}
		s.relay(w, r, info, entry)
	})
}

// A call is a connector's call on its way through Sentinel.
type call struct {
	ipc.Endpoint
	route
	action action.Action
	body   json.RawMessage
	entry  label.Entry // of the job that waits for it
	labels label.Set   // of the reply
}

// label marks the caller. It comes before whatever the caller could learn from.
func (c *call) label(labels label.Set) {
	c.labels |= labels
	c.entry.Add(labels)
}

// admitCall refuses a call that the table does not give to that caller.
func (s *Sentinel) admitCall(e ipc.Endpoint, caller job.Info, labels label.Set, entry label.Entry) (*call, error) {
	c := &call{Endpoint: e, route: routes[e], entry: entry}
	c.action = action.Action{Job: caller, Labels: labels, Class: c.class, Via: action.Connector, Target: action.Target{Host: cut(e.Service, 64)}, Summary: cut(e.Name, 64)}
	if c.own {
		c.action.Known = label.All
	}
	if !slices.Contains(c.callers, caller.Kind) {
		reason := fmt.Sprintf("%.100q is not a call that this %s may make", e.Path(), caller.Kind)
		return nil, ipc.Errorf(ipc.Forbidden, "%v", s.refuse(&c.action, byTable, "", reason))
	}
	return c, nil
}

// limit is how many bytes the call's argument may have.
func (c *call) limit() int64 {
	if c.effect || c.large || toModel(&c.action) || toOwner(&c.action) {
		return ipc.MaxRequest
	}
	return action.MaxPayload
}

// pass decides and records a call that is no effect, and labels its caller.
func (s *Sentinel) pass(ctx context.Context, c *call) error {
	a := &c.action
	if a.Size = int64(len(c.body)); toModel(a) || toOwner(a) {
		a.Digest = sha256.Sum256(c.body) // the log keeps no prompt, and no copy of the chat
	} else {
		a.Payload = c.body
	}
	if err := s.vouch(c); err != nil {
		return err
	}
	if c.class != "" {
		if err := s.Authorize(ctx, a, c.entry); err != nil {
			return err
		}
	}
	c.label(c.adds)
	return c.inBackground()
}

// inBackground puts a background job's call of the model on the background's
// share. The store set the job's loop, so the job has no say in it.
func (c *call) inBackground() (err error) {
	if loop := c.action.Job.Loop; loop != "" && c.Endpoint == api.ModelChat.Endpoint {
		c.Endpoint = api.ModelBackground.Endpoint
		c.body, err = json.Marshal(map[string]any{"loop": loop, "request": c.body})
	}
	return err
}

// relay decides and records a call of a connector, and passes it on.
func (s *Sentinel) relay(w http.ResponseWriter, r *http.Request, caller job.Info, entry label.Entry) {
	e, ok := connectorCall(r)
	if !ok {
		e.Name += " (malformed)"
	}
	c, err := s.admitCall(e, caller, entry.Labels(), entry)
	if err != nil {
		ipc.WriteError(w, http.StatusForbidden, err)
		return
	}
	if c.body, ok = readBody(w, r, c.limit()); !ok {
		return
	}
	if c.action.Labels = entry.Labels(); c.effect {
		out, err := s.effect(r.Context(), c)
		replyWhole(w, out, err)
	} else if err := s.pass(r.Context(), c); err != nil {
		ipc.WriteError(w, http.StatusForbidden, coded(err))
	} else {
		resp, err := s.client.Post(r.Context(), c.Endpoint, bytes.NewReader(c.body)) //nolint:bodyclose // reply closes it
		reply(w, resp, err)
	}
}

// callFor is relay for a call that the store makes for a job.
func (s *Sentinel) callFor(ctx context.Context, in api.JobCall) (reply api.JobReply, _ error) {
	tracked, _ := s.jobs.Load(in.Job.ID)
	entry, _ := tracked.(label.Entry)
	c, err := s.admitCall(in.Call, in.Job, in.Labels, entry)
	if err != nil {
		return reply, err
	}
	switch c.body = in.In; {
	case int64(len(c.body)) > c.limit():
		err = fmt.Errorf("the call is over %d KiB: shorten it", c.limit()>>10)
	case c.effect:
		reply.Out, err = s.effect(ctx, c)
	default:
		if err = s.pass(ctx, c); err == nil {
			reply.Out, err = ipc.NewCall[json.RawMessage, json.RawMessage](c.Service, c.Name).Do(ctx, s.client, c.body)
		}
	}
	if reply.Labels = c.labels; err != nil {
		reply.Error = &ipc.Error{Code: ipc.Code(coded(err)), Message: err.Error()}
	}
	return reply, nil
}

// coded gives a refusal its code.
func coded(err error) error {
	if _, refused := errors.AsType[*action.Refusal](err); refused {
		return ipc.Errorf(api.CodeRefused, "%v", err)
	}
	return err
}

func replyWhole(w http.ResponseWriter, out json.RawMessage, err error) {
	if err != nil {
		ipc.WriteError(w, http.StatusUnprocessableEntity, coded(err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(out) // the caller may be gone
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
		out, err := s.bind(e, body)
		replyWhole(w, out, err)
	} else if e.Name == "connect" {
		out, err := s.connect(e, body)
		replyWhole(w, out, err)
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
func (s *Sentinel) bind(e ipc.Endpoint, body []byte) (json.RawMessage, error) {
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
	s.trying.Store(e.Service, []string{target.String()})
	defer s.trying.Delete(e.Service)
	out, err := s.callWhole(e, body)
	if err != nil {
		return nil, err
	}
	return out, s.change(e.Service+" set", target, "", func(set *settings) {
		bound := map[string]action.Target{}
		maps.Copy(bound, set.Connectors)
		bound[e.Service], set.Connectors = target, bound
	})
}

// callWhole makes a call within setTime, whether or not the owner still waits.
func (s *Sentinel) callWhole(e ipc.Endpoint, body []byte) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(s.ctx, setTime)
	defer cancel()
	return ipc.NewCall[json.RawMessage, json.RawMessage](e.Service, e.Name).Do(ctx, s.client, body)
}

// sentinelsOwn reports whether only Sentinel itself may make a connector's call.
func sentinelsOwn(e ipc.Endpoint) bool {
	return e.Name == api.DisconnectCall || strings.HasSuffix(e.Name, api.CommitStep)
}

// ConnectorTarget reports whether the owner has pointed that connector at t.
func (s *Sentinel) ConnectorTarget(connector *machine.Service, t action.Target) bool {
	set := s.settings.Load()
	trying, _ := s.trying.Load(connector.Name)
	hosts, _ := trying.([]string)
	bound, ok := set.Connectors[connector.Name]
	return ok && bound == t || slices.Contains(hosts, t.String()) || slices.ContainsFunc(set.Connections, func(c *api.Connection) bool {
		return c.Kind == connector.Name && slices.Contains(c.Hosts, t.String())
	})
}
