package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/mcpclient"
	"bailey/packages/packet"
	"bailey/packages/tool"
)

const inspectLimit = 3 * time.Minute

// Inspect answers api.MCPInspectLocal, in a clean job.
func (s Servers) Inspect(ctx context.Context, server api.MCPServer) (tools []api.MCPTool, _ error) {
	spec := job.Spec{Origin: job.Origin{Kind: job.Exec, Title: "MCP server " + server.Name}, Limit: inspectLimit}
	labels, err := s.run(ctx, server, spec, func(session *mcpclient.Session) error {
		tools = session.Tools
		return nil
	})
	for i := range tools {
		tools[i].Labels = labels
	}
	return tools, err
}

// callLocal gives each call a job of its own, with the labels of whoever wrote
// the arguments. It needs no card: all that the job sends meets Sentinel.
func (s Servers) callLocal(ctx context.Context, c tool.Call, server api.MCPServer, use api.MCPUse) (text string, _ label.Set, _ error) {
	t, arguments, err := mcpclient.Resolve(server, use)
	if err != nil {
		return "", label.Untrusted, err
	}
	spec := job.Spec{Origin: c.Job.Origin, Labels: c.Labels}
	spec.Kind, spec.Title = job.Tool, fmt.Sprintf("MCP server %s: %s", server.Name, t.Name)
	problem := fmt.Sprintf("it does not start. `bailey mcp tools %s` tries it and says more.", server.Name)
	labels, err := s.run(ctx, server, spec, func(session *mcpclient.Session) (err error) {
		problem = session.Problem(server)
		text, err = session.Call(ctx, t, arguments)
		return err
	})
	if ctx.Err() == nil {
		if err := s.Reports.Problem(ctx, api.MCPConnect.Service, api.Problem{Account: server.Name, Text: problem}); err != nil {
			log.Print("note how an MCP server is: ", err)
		}
	}
	return text, labels, err
}

// run starts the server for one use, and returns the labels of all that it said.
func (s Servers) run(ctx context.Context, server api.MCPServer, spec job.Spec, use func(*mcpclient.Session) error) (label.Set, error) {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	spec.Args, spec.Env, spec.Pack, spec.Areas = server.Command, server.Env, server.Pack, server.Areas
	stdin, requests, err0 := os.Pipe()
	replies, stdout, err1 := os.Pipe()
	complaints, stderr, err2 := os.Pipe()
	defer packet.CloseAll([]*os.File{stdin, requests, replies, stdout, complaints, stderr})
	if err := errors.Join(err0, err1, err2); err != nil {
		return 0, err
	}
	_, running, err := s.Cell.Start(ctx, spec, stdin, stdout, stderr)
	if err != nil {
		return 0, err
	}
	defer running.Close()
	packet.CloseAll([]*os.File{stdin, stdout, stderr})
	said, quiet := clip.Buffer{Limit: 1024}, make(chan struct{})
	go func() {
		defer close(quiet)
		_, _ = io.Copy(&said, complaints) // ends with the job
	}()
	transport := &sdk.IOTransport{Reader: replies, Writer: requests, MaxLineLength: mcpclient.MaxMessage}
	session, err := mcpclient.Open(ctx, transport, func(text string) string { return text })
	if err == nil {
		defer session.Close()
		err = use(session)
	}
	kill()
	exit := running.Wait()
	if <-quiet; session == nil {
		err = fmt.Errorf("the server did not start (%s): %s", clip.Line(err.Error(), 200), cmp.Or(said.String(), exit.Reason))
	}
	return running.Labels() | label.Untrusted, err
}
