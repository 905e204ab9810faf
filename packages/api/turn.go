package api

import (
	"bailey/packages/ipc"
	"bailey/packages/llm"
)

// The calls of an agent job on its descriptor 3. They reach its own turn only.
var (
	TurnPrompt = ipc.NewCall[ipc.None, Prompt]("turn", "prompt")
	// TurnDraft starts a new draft. The upload is lines of llm.Event.
	TurnDraft = ipc.NewCall[ipc.None, ipc.None]("turn", "draft")
	// TurnReply stores the model's reply. Only then may its calls run.
	TurnReply = ipc.NewCall[llm.Reply, ipc.None]("turn", "reply")
	// TurnUse runs the call with this ID, of a tool in Prompt.Tools, once.
	TurnUse = ipc.NewCall[string, Used]("turn", "use")
	// TurnResult stores a call's result, and returns it as it was stored.
	TurnResult = ipc.NewCall[llm.Message, llm.Message]("turn", "result")
)

// Limits of a turn.
const (
	MaxCalls    = 64       // in one reply
	MaxParallel = 8        // calls that run at once
	MaxResult   = 48 << 10 // bytes of a tool's result
)

// A Prompt is all that an agent or an errand is told. An errand reads it from
// its standard input, and writes its findings to its standard output.
type Prompt struct {
	llm.Request     // its Tools are those that the store runs
	Context     int `json:"context"` // as in Model
	Steps       int `json:"steps"`   // how many replies are left
}

// Used is how a tool of the store's ended. One that failed may have text too.
type Used struct {
	Text  string `json:"text"`
	Error string `json:"error,omitempty"`

	Picture llm.Picture `json:"picture,omitempty"`
}
