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
)

// Model is the owner's choice, without its key.
type Model struct {
	API       string `json:"api"` // "openai" or "anthropic"
	URL       string `json:"url"`
	Name      string `json:"name"`
	Embedding string `json:"embedding,omitempty"`
	Context   int    `json:"context"` // tokens that a prompt may have
}

// A ModelSetting is a model and its key.
type ModelSetting struct {
	Model
	Key string `json:"key,omitempty"`
}

// Embeddings has a vector for each text.
type Embeddings struct {
	Model   string      `json:"model"`
	Vectors [][]float32 `json:"vectors"`
}
