package script

import (
	"fmt"
	"io"
	"net/http"
	"slices"
)

type object = map[string]any

func writeJSON(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, encode(v)) // the client may be gone
}

// refuse writes an error that clients of either API can read.
func refuse(w http.ResponseWriter, status int, kind string, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	writeJSON(w, object{"type": "error", "error": object{"type": kind, "message": err.Error()}})
}

// writeEvent sends a server-sent event, which may have no name.
func writeEvent(w http.ResponseWriter, name, data string) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", data)
	_ = http.NewResponseController(w).Flush() // the client may be gone
}

// pieces cuts text as a stream does, into at most some hundred.
func pieces(text string) []string {
	var out []string
	runes := []rune(text)
	for piece := range slices.Chunk(runes, max(7, len(runes)/100)) {
		out = append(out, string(piece))
	}
	return out
}
