package api

import (
	"time"

	"bailey/packages/ipc"
)

// The owner's calls about chats. All chats share one memory.
var (
	ChatsList   = ipc.NewCall[ipc.None, []Chat]("store", "chats.list")
	ChatsCreate = ipc.NewCall[string, Chat]("store", "chats.create") // from a title
	ChatsRename = ipc.NewCall[Chat, ipc.None]("store", "chats.rename")
)

// A ChatKind says how a chat began.
type ChatKind string

// The kinds of chat.
const (
	ChatMain       ChatKind = "main"
	ChatSide       ChatKind = "side"
	ChatImported   ChatKind = "imported"   // found by search; no turn runs in it
	ChatBackground ChatKind = "background" // the steps of a schedule's tasks; it is not listed
)

// A Chat is a conversation with a context of its own.
type Chat struct {
	ID    string    `json:"id"`
	Title string    `json:"title"`
	Kind  ChatKind  `json:"kind"`
	Last  time.Time `json:"last,omitzero"` // of its newest message
}
