package api

import (
	"time"

	"bailey/packages/label"
	"bailey/packages/llm"
)

// MainChat is the chat that never ends.
const MainChat = "main"

// A Message is a stored entry of a chat.
type Message struct {
	llm.Message
	Files []string `json:"files,omitempty"` // that the owner attached

	ID     int64     `json:"id"` // grows with time, over all chats
	Chat   string    `json:"chat"`
	Task   string    `json:"task,omitempty"` // the turn that it started or belongs to
	Time   time.Time `json:"time"`
	Labels label.Set `json:"labels,string"`    // of whoever wrote it
	Notice bool      `json:"notice,omitempty"` // Bailey's own word to the owner; no model sees it
	Via    string    `json:"via,omitempty"`    // of the owner's message: see Send

	// Unprompted is set, to one of the Told constants, on every message that
	// answers none of the owner's. All of them appear in the main chat.
	Unprompted string `json:"unprompted,omitempty"`
}
