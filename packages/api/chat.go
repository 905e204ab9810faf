package api

import (
	"encoding/json"

	"bailey/packages/clip"
	"bailey/packages/ipc"
	"bailey/packages/llm"
)

// The owner's calls on a chat. An empty chat name means MainChat.
var (
	// ChatSend stores the owner's message and returns it. Its Task names the
	// turn that will answer it, once the chat's earlier turns have ended.
	ChatSend = ipc.NewCall[Send, Message]("store", "chat.send")
	// ChatHistory returns a page of stored messages, oldest first.
	ChatHistory = ipc.NewCall[Page, []Message]("store", "chat.history")
	// ChatWatch sends every message after a given one, then State, then what
	// happens. It ends only with an error: watch again from the last message.
	ChatWatch = ipc.NewStream[Watch, ChatEvent]("store", "chat.watch")
	// ChatStop ends turns, and returns how many there were.
	ChatStop = ipc.NewCall[Stop, int]("store", "chat.stop")
)

// Limits of a chat.
const (
	MaxMessage = 1 << 20 // bytes of the owner's text
	MaxPage    = 500     // messages in a page of history

	MaxAttached = 50 // files of one message
)

// Send is the owner's message.
type Send struct {
	Chat string `json:"chat,omitempty"`
	Text string `json:"text"`
	Key  string `json:"key,omitempty"` // up to 64 bytes; sending it again returns the first message

	Via       string `json:"via,omitempty"`       // the messenger that it came by, where the answer goes too
	Forwarded bool   `json:"forwarded,omitempty"` // Text is somebody else's words

	// Files are attached: up to MaxAttached names that FilesPut returned. With any, Text may be empty.
	Files []string `json:"files,omitempty"`
}

// A Page names the newest messages before a given one.
type Page struct {
	Chat   string `json:"chat,omitempty"`
	Before int64  `json:"before,omitempty"` // a message ID; zero for the end of the chat
	After  int64  `json:"after,omitempty"`  // in place of Before: the oldest messages after this one
	Limit  int    `json:"limit,omitempty"`  // 100 if zero
}

// Watch says where a watch begins.
type Watch struct {
	Chat  string `json:"chat,omitempty"`
	After int64  `json:"after"` // the ID of the last message that the watcher has
}

// Stop names the turns to end.
type Stop struct {
	Chat string `json:"chat,omitempty"`
	Task string `json:"task,omitempty"` // empty for the running turn and all that wait
}

// A ChatEvent has one of its fields set.
//
// The draft is the answer that is being written. Text adds to it, State
// replaces it, and an assistant's Message that is no Notice takes its place.
type ChatEvent struct {
	Message *Message   `json:"message,omitempty"` // in the order of their IDs, each once
	Text    string     `json:"text,omitempty"`
	State   *ChatState `json:"state,omitempty"`
	Forgot  bool       `json:"forgot,omitempty"` // a forgetting has ended: drop what is shown, and read the chat again
}

// ChatState is what a chat is doing. A turn has ended when it is no longer in
// Tasks; all its messages were sent before. One that failed or was stopped
// ends with a Message that has Notice and Failed set.
type ChatState struct {
	Tasks []string `json:"tasks"` // the running turn, then those that wait
	Draft string   `json:"draft,omitempty"`
	Steps []Step   `json:"steps,omitempty"` // the tool calls that have no result yet
}

// A Step is a tool call, for the owner to read.
type Step struct {
	CallID string `json:"call_id"`
	Tool   string `json:"tool"`
	Detail string `json:"detail,omitempty"` // one short line of what the model wrote
}

// StepOf describes a call.
func StepOf(call llm.ToolCall) Step {
	var args struct{ Command, Path, URL, Query string }
	_ = json.Unmarshal([]byte(call.Arguments), &args) // a step needs no detail
	detail := clip.Line(args.Command+" "+args.Path+" "+args.URL+" "+args.Query, 200)
	return Step{CallID: call.ID, Tool: clip.Line(call.Name, 64), Detail: detail}
}
