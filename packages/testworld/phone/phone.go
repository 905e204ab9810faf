// Package phone stands in for the services between Bailey and its owner's
// phone. Each refuses what its documentation says the real one refuses, and
// fails the test for what the real one would take and Bailey must never send.
package phone

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"testing"
)

// A screen is what has reached the phone.
type screen[T any] struct {
	T testing.TB

	mu    sync.Mutex // also guards what holds the screen
	shown []T
	fail  []http.HandlerFunc
}

// Shown returns what has arrived so far.
func (s *screen[T]) Shown() []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.shown)
}

// Fail has the next sends answered by these instead. A nil lets one through.
func (s *screen[T]) Fail(answers ...http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fail = answers
}

// failed needs s.mu.
func (s *screen[T]) failed(w http.ResponseWriter, r *http.Request) bool {
	if len(s.fail) == 0 {
		return false
	}
	answer := s.fail[0]
	if s.fail = s.fail[1:]; answer != nil {
		answer(w, r)
	}
	return answer != nil
}

// An Object is one of JSON.
type Object = map[string]any

// Answer returns a handler that answers with a status and JSON.
func Answer(status int, body any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // the caller may be gone
	}
}

func decodeStrictly(r *http.Request, v any) error {
	dec := json.NewDecoder(r.Body)
	dec.DisallowUnknownFields()
	return dec.Decode(v)
}
