// Package ipc carries typed calls between the services, from the agent to its
// services, and from the owner to the gateway.
//
// A call is POST /api/SERVICE/NAME. Its body is one line of JSON, and for an
// upload a newline and the raw bytes. A refusal has a status of 400 or more and the
// body {"error": "..."}.
package ipc

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
)

// MaxRequest bounds the JSON part of a request.
const MaxRequest = 32 << 20

// An Endpoint names a call.
type Endpoint struct {
	Service, Name string
}

// Path is the endpoint's URL path.
func (e Endpoint) Path() string { return "/api/" + e.Service + "/" + e.Name }

// A Call answers with one JSON value.
type Call[In, Out any] struct{ Endpoint }

// A Stream answers with lines of JSON: {"event": ...} any number of times,
// then {"end": true} or {"error": "..."}. So a cut never looks like an end.
type Stream[In, Event any] struct{ Endpoint }

// A Download answers with raw bytes.
type Download[In any] struct{ Endpoint }

// None is the argument or result of a call that has none.
type None struct{}

// NewCall declares a call.
func NewCall[In, Out any](service, name string) Call[In, Out] {
	return Call[In, Out]{Endpoint{service, name}}
}

// NewStream declares a stream.
func NewStream[In, Event any](service, name string) Stream[In, Event] {
	return Stream[In, Event]{Endpoint{service, name}}
}

// NewDownload declares a download.
func NewDownload[In any](service, name string) Download[In] {
	return Download[In]{Endpoint{service, name}}
}

type frame[Event any] struct {
	Event *Event `json:"event,omitempty"`
	End   bool   `json:"end,omitempty"`
	Error string `json:"error,omitempty"`
	Code  string `json:"code,omitempty"`
}

// An Error is a service's own answer, as opposed to a failure to reach it.
type Error struct {
	Code    string // set only where a caller branches
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an error whose code reaches the caller.
func Errorf(code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Code returns the code of err, or "".
func Code(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// Codes that any call can return.
const (
	Forbidden   = "forbidden"
	Unavailable = "unavailable" // the service is down or was cut off; it may be back soon
)

// WriteError refuses a call.
func WriteError(w http.ResponseWriter, status int, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(frame[None]{Error: message(err), Code: Code(err)}) // the caller may be gone
}

// message says what to do about a full disk, which any call can meet. SQLite's error is known only by its text.
func message(err error) string {
	if errors.Is(err, syscall.ENOSPC) || strings.HasSuffix(err.Error(), "database or disk is full") {
		return fmt.Sprintf("the appliance's disk is full (%v): see `bailey status`, and make room with `bailey pack remove` or `bailey homes remove`, or grow the disk", err)
	}
	return err.Error()
}
