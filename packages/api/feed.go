package api

import (
	"time"

	"bailey/packages/ipc"
	"bailey/packages/label"
)

// The owner's calls on the feed.
var (
	Feed       = ipc.NewCall[FeedPage, []Edition]("store", "feed") // newest first
	FeedTopics = ipc.NewCall[ipc.None, []FeedTopic]("store", "feed.topics")
	// FeedFollow adds a topic. The owner typed its brief, so it takes no card:
	// say beside the field that public sites may learn those words.
	FeedFollow   = ipc.NewCall[FeedTopic, FeedTopic]("store", "feed.follow")
	FeedUnfollow = ipc.NewCall[string, ipc.None]("store", "feed.unfollow") // a topic's ID
)

// A FeedTopic is a standing brief whose findings may make an edition.
type FeedTopic struct {
	ID      string    `json:"id,omitempty"`
	Title   string    `json:"title"`           // the start of Brief if empty
	Brief   string    `json:"brief"`           // all that its errand is told, word for word
	Hours   int       `json:"hours,omitempty"` // between errands, 1 to 168; 24 if zero
	Last    time.Time `json:"last,omitzero"`   // when its errand last ran
	Problem string    `json:"problem,omitempty"`
}

// A FeedPage names the newest editions before a time.
type FeedPage struct {
	Before time.Time `json:"before,omitzero"`
	Limit  int       `json:"limit,omitempty"` // 20 if zero
}

// An Edition is what was worth publishing at one time. It is a model's summary of untrusted pages.
type Edition struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Stories []Story   `json:"stories"`
	Labels  label.Set `json:"labels,string"`
}

// A Story is one piece of news, as plain text.
type Story struct {
	Topic    string   `json:"topic"` // its title
	Headline string   `json:"headline"`
	Text     string   `json:"text"`
	Sources  []Source `json:"sources"` // at least one, each with a URL
}

// Library lists what the agent has made and the owner has uploaded, newest
// first. FilesGet and FilesRemove take an entry's Name.
var Library = ipc.NewCall[LibraryQuery, []LibraryEntry]("store", "library")

// A LibraryQuery narrows the library. An empty field matches all.
type LibraryQuery struct {
	Text  string `json:"text,omitempty"` // part of the name, in any letter case
	From  string `json:"from,omitempty"`
	Kind  string `json:"kind,omitempty"`
	Limit int    `json:"limit,omitempty"` // 200 if zero
}

// A LibraryEntry is a file.
type LibraryEntry struct {
	File
	From string `json:"from"` // "owner" or "agent"
	Kind string `json:"kind"` // by its name: "document", "table", "picture", "page" or "other"
}
