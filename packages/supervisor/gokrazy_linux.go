package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"time"
)

// gokrazy shows and controls its services only through handlers on
// http.DefaultServeMux. Nothing serves that; they are called here directly.

func gokrazyRequest(verb, name string, form url.Values) *http.Request {
	form.Set("path", filepath.Join(startDir, name))
	form.Set("xsrftoken", "1")
	return &http.Request{
		Method: http.MethodPost,
		URL:    &url.URL{Path: verb},
		Form:   form,
		Header: http.Header{"Accept": {"application/json"}, "Cookie": {"gokrazy_xsrf=1"}},
	}
}

func askGokrazy(verb, name string, form url.Values) ([]byte, error) {
	reply := httptest.NewRecorder()
	http.DefaultServeMux.ServeHTTP(reply, gokrazyRequest(verb, name, form))
	if reply.Code >= http.StatusBadRequest {
		return nil, fmt.Errorf("%s of %s: %s", verb, name, reply.Body)
	}
	return reply.Body.Bytes(), nil
}

// A process is the latest run of a service. It may have ended.
type process struct {
	Pid       int
	StartTime time.Time
}

func processOf(name string) (p process, err error) {
	reply, err := askGokrazy("/status", name, url.Values{})
	if err == nil {
		err = json.Unmarshal(reply, &p)
	}
	return p, err
}

// killService sends SIGKILL. gokrazy starts the service again if verb is "/restart", and not if it is "/stop".
func killService(verb, name string) error {
	_, err := askGokrazy(verb, name, url.Values{"signal": {"kill"}})
	return err
}

// followLog copies all that a service prints to w, a line in each write. It never returns.
func followLog(name string, w io.Writer) {
	http.DefaultServeMux.ServeHTTP(logStream{w}, gokrazyRequest("/log", name, url.Values{"stream": {"both"}}))
}

type logStream struct{ io.Writer }

func (logStream) Header() http.Header { return http.Header{} }
func (logStream) WriteHeader(int)     {}
func (logStream) Flush()              {}
