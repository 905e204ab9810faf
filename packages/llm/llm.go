// Package llm is all that can be said to a model. The model connector writes
// the provider's request from it, so provider-side tools, remote pictures and
// foreign keys cannot be expressed.
package llm

import "encoding/json"

// A Role says who wrote a message.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Result    Role = "tool"
)

// A Message is one entry of a conversation.
type Message struct {
	Role      Role       `json:"role"`
	Text      string     `json:"text,omitempty"`
	Calls     []ToolCall `json:"calls,omitempty"`     // Assistant
	Reasoning *Reasoning `json:"reasoning,omitempty"` // Assistant; kept and sent back as it is
	CallID    string     `json:"call_id,omitempty"`   // Result
	Failed    bool       `json:"failed,omitempty"`    // Result
	Picture   Picture    `json:"picture,omitempty"`   // Result; never stored
}

// A Picture is the bytes of a JPEG.
type Picture []byte

// Limits of pictures.
const (
	PictureSide  = 1568 // pixels; providers shrink what is larger
	PictureBytes = 768 << 10
	MaxPictures  = 4 // in one request
)

// A ToolCall is the model's wish to run a tool.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"` // as the model wrote them: perhaps not JSON
}

// Reasoning is what a provider wants back with the message that it came with.
type Reasoning struct {
	Source string          `json:"source"` // no other provider or model is sent it
	Data   json.RawMessage `json:"data"`
}

// A Tool is offered to the model.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"` // a JSON schema
}

// A Request asks for the next message.
type Request struct {
	System    []string  `json:"system"` // the part that changes least comes first, so that caches hit
	Messages  []Message `json:"messages"`
	Tools     []Tool    `json:"tools,omitempty"`
	MaxTokens int       `json:"max_tokens,omitempty"`
}

// An Event is one step of an answer. The last has Reply.
type Event struct {
	Text   string `json:"text,omitempty"`   // more of the answer
	Notice string `json:"notice,omitempty"` // for the owner: a wait, a prompt that was cut
	Reply  *Reply `json:"reply,omitempty"`
}

// A Reply is a whole answer.
type Reply struct {
	Message Message `json:"message"`
	Cut     bool    `json:"cut,omitempty"` // it ran into the token limit
	Usage   Usage   `json:"usage"`
}

// Usage counts tokens. Input includes Cached.
type Usage struct {
	Input  int `json:"input"`
	Cached int `json:"cached"`
	Output int `json:"output"`
}
