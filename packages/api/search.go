package api

import "bailey/packages/ipc"

// Calls of the search connector.
var (
	SearchQuery = ipc.NewCall[string, []SearchResult]("search", "query")
	SearchSet   = ipc.NewCall[SearchSetting, ipc.None]("search", "set") // tries it first
	SearchGet   = ipc.NewCall[ipc.None, SearchSetting]("search", "get") // without its key; empty if none is set
)

// A SearchSetting is the owner's search service.
type SearchSetting struct {
	API string `json:"api"` // "searxng" or "brave"
	URL string `json:"url"`
	Key string `json:"key,omitempty"`
}

// A SearchResult is one hit.
type SearchResult struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Snippet string `json:"snippet"`
}
