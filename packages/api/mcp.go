package api

import (
	"encoding/json"

	"bailey/packages/ipc"
	"bailey/packages/label"
)

// Calls about MCP servers. The connector keeps all of them, and calls the
// remote ones. The store runs the local ones.
var (
	MCPConnect = NewConnect[MCPServer]("mcp")
	MCPServers = ipc.NewCall[ipc.None, []MCPServer]("mcp", "servers")
	MCPApprove = ipc.NewCall[MCPApproval, ipc.None]("mcp", "approve")
	MCPCall    = ipc.NewCall[MCPUse, string]("mcp", "call") // an effect

	// The tools that a server offers now.
	MCPInspect      = ipc.NewCall[string, []MCPTool]("mcp", "inspect")
	MCPInspectLocal = ipc.NewCall[MCPServer, []MCPTool]("store", "mcp.inspect")
)

// An MCPServer has a URL, or else a Command.
type MCPServer struct {
	Name  string `json:"name"`
	About string `json:"about,omitempty"` // the owner's words on what it is for
	URL   string `json:"url,omitempty"`

	Command []string `json:"command,omitempty"`
	Pack    string   `json:"pack,omitempty"`
	Env     []string `json:"env,omitempty"`
	Areas   bool     `json:"areas,omitempty"` // it sees /files, /memory and /workspace

	Tools []MCPTool `json:"tools,omitempty"` // as the owner approved them
}

// An MCPTool is a server's tool. Its name, description and schema are the server's words.
type MCPTool struct {
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Schema      string    `json:"schema"`           // JSON, with sorted keys
	Labels      label.Set `json:"labels,omitempty"` // of the job that wrote them
	Reads       bool      `json:"reads"`            // the owner's word that it changes nothing
}

// Same reports whether a server says the same of both.
func (t MCPTool) Same(other MCPTool) bool {
	return t.Name == other.Name && t.Description == other.Description && t.Schema == other.Schema
}

// An MCPApproval replaces the list of a server's approved tools.
type MCPApproval struct {
	Server string    `json:"server"`
	Tools  []MCPTool `json:"tools"`
}

// An MCPUse is one call of a tool.
type MCPUse struct {
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}
