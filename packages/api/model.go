package api

import (
	"bailey/packages/ipc"
	"bailey/packages/llm"
)

// Calls of the model connector.
var (
	ModelChat  = ipc.NewStream[llm.Request, llm.Event]("model", "chat")
	ModelEmbed = ipc.NewCall[[]string, Embeddings]("model", "embed") // CodeNoModel without an embedding model
	ModelGet   = ipc.NewCall[ipc.None, Model]("model", "get")        // CodeNoModel without a model
	ModelSet   = ipc.NewCall[ModelSetting, Model]("model", "set")    // tries it first
	ModelUsage = ipc.NewCall[ipc.None, Tokens]("model", "usage")     // the owner's
	ModelCap   = ipc.NewCall[int, Tokens]("model", "cap")            // the owner's; sets the tokens that a day may use
)

// Codes of ModelChat and ModelEmbed. Trying again at once is of no use.
const (
	CodeCapped = "capped" // today's tokens are used up
	CodeQuota  = "quota"  // the owner's account at the provider is out of credit
)

// ModelProbe is the one message with which ModelSet tries a model.
const ModelProbe = "Bailey is testing the connection. Reply with OK."

// Model is the owner's choice, without its key.
type Model struct {
	API       string `json:"api"` // "openai" or "anthropic"
	URL       string `json:"url"`
	Name      string `json:"name"`
	Embedding string `json:"embedding,omitempty"`
	Context   int    `json:"context"` // tokens that a prompt and its answer may have

	Transcription string `json:"transcription,omitempty"` // the provider's model for voice notes
}

// A ModelSetting is a model and its key. With no Context, the server is asked.
// With no Key, the old one is kept if the URL is on the same server.
type ModelSetting struct {
	Model
	Key string `json:"key,omitempty"`
}

// Embeddings has a vector for each text.
type Embeddings struct {
	Model   string      `json:"model"`
	Vectors [][]float32 `json:"vectors"`
}

// Tokens says how much of the model was used.
type Tokens struct {
	Cap   int        `json:"cap"`   // for a day
	Share int        `json:"share"` // the percentage of Cap that background work may use
	Today TokenDay   `json:"today"` // includes what calls under way may still use
	Days  []TokenDay `json:"days"`  // earlier ones, newest first
}

// A TokenDay is the use of one day, in UTC.
type TokenDay struct {
	Date string `json:"date"` // 2006-01-02
	llm.Usage
	Counted int `json:"counted"` // against the cap, where a cached token counts a tenth

	Loops map[string]int `json:"loops,omitempty"` // the part of Counted that background work used, by loop
}
