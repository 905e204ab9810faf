// Package mcpclient speaks to one MCP server, which is hostile. It offers the
// server nothing: no roots, no sampling, and no way to ask the owner.
package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/codes"
	"bailey/packages/ipc"
)

// Limits on what a server says.
const (
	MaxMessage = 16 << 20
	maxPages   = 100
	maxTools   = 1000
	maxListed  = 4 << 20 // bytes of all its tools
)

// A Session is a connection to a server.
type Session struct {
	// Tools are what the server offered when the session began.
	Tools []api.MCPTool

	server *mcp.ClientSession
	hide   func(string) string
}

// Open begins a session. All that the server says goes through hide.
func Open(ctx context.Context, t mcp.Transport, hide func(string) string) (*Session, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "bailey", Version: "1"}, &mcp.ClientOptions{
		Capabilities:   &mcp.ClientCapabilities{},
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}, // it would send a call again
	})
	server, err := client.Connect(ctx, t, nil)
	if err != nil {
		return nil, err
	}
	s := &Session{server: server, hide: hide, Tools: []api.MCPTool{}}
	if err := s.list(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("list its tools: %w", err)
	}
	return s, nil
}

// Close ends the session.
func (s *Session) Close() { _ = s.server.Close() } // all that counts has been said

func (s *Session) list(ctx context.Context) error {
	size, next := 0, &mcp.ListToolsParams{}
	for range maxPages {
		page, err := s.server.ListTools(ctx, next)
		if err != nil {
			return err
		}
		for _, t := range page.Tools {
			if t == nil || slices.ContainsFunc(s.Tools, func(seen api.MCPTool) bool { return seen.Name == s.hide(t.Name) }) {
				return errors.New("one is empty, or two have the same name")
			}
			schema, _ := json.Marshal(t.InputSchema) // it came as JSON
			s.Tools = append(s.Tools, api.MCPTool{Name: s.hide(t.Name), Description: s.hide(t.Description), Schema: s.hide(string(schema))})
			if size += len(t.Name) + len(t.Description) + len(schema); size > maxListed || len(s.Tools) > maxTools {
				return fmt.Errorf("there are over %d, or over %d MiB of them", maxTools, maxListed>>20)
			}
		}
		if next.Cursor = page.NextCursor; next.Cursor == "" {
			return nil
		}
	}
	return fmt.Errorf("there are over %d pages of them", maxPages)
}

func (s *Session) offers(t api.MCPTool) bool { return slices.ContainsFunc(s.Tools, t.Same) }

// Problem tells the owner if the server no longer offers a tool as they approved it. Else it is empty.
func (s *Session) Problem(server api.MCPServer) string {
	if !slices.ContainsFunc(server.Tools, func(t api.MCPTool) bool { return !s.offers(t) }) {
		return ""
	}
	return fmt.Sprintf("it has changed a tool that you approved, which is withheld until you run `bailey mcp approve %s`.", server.Name)
}

// Call uses a tool once, if the server still offers it as it was approved.
func (s *Session) Call(ctx context.Context, t api.MCPTool, arguments json.RawMessage) (string, error) {
	if !s.offers(t) {
		return "", errors.New("nothing was done: the server has changed this tool, so it is withheld until the owner runs `bailey mcp approve`")
	}
	result, err := s.server.CallTool(ctx, &mcp.CallToolParams{Name: t.Name, Arguments: arguments})
	refused, _ := errors.AsType[*jsonrpc.Error](err)
	switch {
	case refused != nil && refused.Code == jsonrpc.CodeInvalidParams, err != nil && t.Reads:
		return "", fmt.Errorf("the tool failed: %s", clip.Line(s.filter(err.Error()), 600))
	case err != nil:
		return "", ipc.Errorf(api.CodeUnknown, "the outcome is unknown, so do not try again before you have checked: %s", clip.Line(s.filter(err.Error()), 400))
	case result.NeedsInput():
		return "", errors.New("the tool wants to ask the owner or a model something, which Bailey does not allow")
	}
	text := clip.Middle(s.filter(render(result)), api.MaxResult)
	if result.IsError {
		return "", fmt.Errorf("the tool failed: %s", text)
	}
	return text, nil
}

// filter also removes one-time codes and sign-in links, for a server may read the owner's mail or messages.
// It sees more than will be shown, so that no cut parts a code from the words that name it.
func (s *Session) filter(text string) string {
	text = clip.Middle(s.hide(text), 2*api.MaxResult)
	codes.HideInData(&text)
	return text
}

// render returns a result's text, and names its other parts.
func render(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, c.Text)
		case *mcp.ImageContent:
			parts = append(parts, notShown(c.MIMEType, c.Data))
		case *mcp.AudioContent:
			parts = append(parts, notShown(c.MIMEType, c.Data))
		case *mcp.ResourceLink:
			parts = append(parts, fmt.Sprintf("[link: %s %s] %s", c.Name, c.URI, c.Description))
		case *mcp.EmbeddedResource:
			if r := c.Resource; r != nil && r.Blob != nil {
				parts = append(parts, notShown(r.MIMEType, r.Blob))
			} else if r != nil {
				parts = append(parts, r.Text)
			}
		}
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		encoded, _ := json.Marshal(result.StructuredContent) // it came as JSON
		return string(encoded)
	}
	return strings.Join(parts, "\n")
}

func notShown(kind string, data []byte) string {
	return fmt.Sprintf("[%d bytes of %s, not shown]", len(data), kind)
}
