// Package mcp is the connector to the owner's MCP servers. It keeps the list
// of them, with the tools that the owner approved, and calls the remote ones.
package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/connectors/account"
	"bailey/packages/ipc"
	"bailey/packages/machine"
	"bailey/packages/mcpclient"
	"bailey/packages/signin"
)

const (
	maxAbout = 200 // bytes
	callTime = 5 * time.Minute
)

type server = account.Account[api.MCPServer]

type service struct{ account.Book[api.MCPServer] }

// New returns the connector. web must follow no redirect.
func New(services *ipc.Client, web *http.Client) http.Handler {
	s, mux := &service{}, ipc.NewMux()
	s.Services, s.Web, s.Try = services, web, s.try
	s.Routes(mux, api.MCPConnect)
	api.MCPServers.Handle(mux, s.servers, machine.Sentinel)
	api.MCPInspect.Handle(mux, s.inspect, machine.Sentinel)
	api.MCPApprove.Handle(mux, s.approve, machine.Sentinel)
	account.HandleEffect(mux, api.MCPCall, s.prepare, s.commit)
	return mux
}

// try takes a server with no tool approved. A local one is tried by the store, which runs it.
func (s *service) try(ctx context.Context, a *server) error {
	set := &a.Setting
	set.Name, set.Tools = a.Name, nil
	secret := a.Password != "" || a.SignedIn()
	switch {
	case len(set.About) > maxAbout:
		return fmt.Errorf("say what it is for in up to %d bytes", maxAbout)
	case (set.URL == "") == (len(set.Command) == 0):
		return errors.New("give either its address or its command")
	case set.URL == "" && (secret || a.ReadOnly || len(a.Hosts) > 0):
		return errors.New("a local server takes no token, host or --read-only: give it a placeholder with --secret, and cards decide what it sends")
	case set.URL == "":
		return nil
	}
	if _, err := account.ParseURL(set.URL); err != nil {
		return err
	}
	if len(a.Hosts) == 0 || a.Hosts[0] != set.URL {
		return errors.New("its address must be the first of its hosts") // which names its label
	}
	if err := signin.Secure(set.URL); err != nil && secret {
		return err
	}
	session, _, err := s.open(ctx, a)
	if err == nil {
		session.Close()
	}
	return err
}

func (s *service) servers(ctx context.Context, _ ipc.None) ([]api.MCPServer, error) {
	all, err := s.All(ctx)
	list := []api.MCPServer{}
	for _, a := range all {
		list = append(list, a.Current())
	}
	return list, err
}

func (s *service) inspect(ctx context.Context, name string) ([]api.MCPTool, error) {
	a, err := s.remote(ctx, name)
	if err != nil {
		return nil, err
	}
	session, _, err := s.open(ctx, a)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.Tools, nil
}

func (s *service) approve(ctx context.Context, in api.MCPApproval) (none ipc.None, _ error) {
	a, err := s.Get(ctx, in.Server)
	if err != nil {
		return none, err
	}
	plain := regexp.MustCompile(`^[\w./-]{1,128}$`) // a name stands on cards
	if i := slices.IndexFunc(in.Tools, func(t api.MCPTool) bool { return !plain.MatchString(t.Name) }); i >= 0 {
		return none, fmt.Errorf("the name of the tool %.130q is not 1 to 128 letters, digits and _./-: approve the others with --tools", in.Tools[i].Name)
	}
	if err := a.Change(ctx, func(set *api.MCPServer) { set.Tools = in.Tools }); err != nil {
		return none, fmt.Errorf("%w. Approve fewer tools with --tools", err)
	}
	a.Report(ctx, "")
	return none, nil
}

func (s *service) remote(ctx context.Context, name string) (*server, error) {
	a, err := s.Get(ctx, name)
	if err == nil && a.Current().URL == "" {
		return nil, fmt.Errorf("%s is a local server, which the store runs", a.Name)
	}
	return a, err
}

// A form is a call that is ready to be made.
type form struct {
	Server    string
	Tool      api.MCPTool
	Arguments json.RawMessage
}

// prepare tells the server nothing.
func (s *service) prepare(ctx context.Context, use api.MCPUse) (e api.Effect, f form, _ error) {
	a, err := s.remote(ctx, use.Server)
	if err != nil {
		return e, f, err
	}
	set := a.Current()
	if f.Tool, f.Arguments, err = mcpclient.Resolve(set, use); err != nil {
		return e, f, err
	}
	// A grant is for the tool as it was when the grant was given.
	version := sha256.Sum256(fmt.Appendf(nil, "%q %q", f.Tool.Description, f.Tool.Schema))
	f.Server, e = a.Name, api.Effect{
		Account: a.Name, Class: action.Write, To: fmt.Sprintf("%s (version %x)", f.Tool.Name, version[:6]),
		Summary: fmt.Sprintf("Use the tool %s at %s", f.Tool.Name, set.URL), Text: string(f.Arguments),
	}
	if f.Tool.Reads {
		e.Class = action.Read
	}
	return e, f, nil
}

func (s *service) commit(ctx context.Context, f form) (string, error) {
	a, err := s.remote(ctx, f.Server)
	if err != nil {
		return "", err
	}
	set := a.Current()
	if !slices.Contains(set.Tools, f.Tool) {
		return "", errors.New("nothing was done: the owner has changed this tool's approval meanwhile")
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	session, problem, err := s.open(ctx, a)
	if err != nil {
		a.Report(ctx, problem)
		return "", fmt.Errorf("nothing was done: %w", err)
	}
	defer session.Close()
	a.Report(ctx, session.Problem(set))
	return session.Call(ctx, f.Tool, f.Arguments)
}
