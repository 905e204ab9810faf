package egress

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// onlyReads reports whether a request with this whole body asks the server to change nothing.
func onlyReads(req *http.Request, body []byte) bool {
	if overridesMethod(req) || len(req.Trailer) > 0 {
		return false
	}
	switch req.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions:
		return len(body) == 0
	}
	return isGitFetch(req) && holdsGitFetch(body, req.Header.Get("Content-Encoding"))
}

// overridesMethod finds X-HTTP-Method-Override, _method= and their kin.
func overridesMethod(req *http.Request) bool {
	for name := range req.Header {
		if (strings.Contains(name, "Method") || strings.Contains(name, "method")) && name != "Access-Control-Request-Method" {
			return true
		}
	}
	for pair := range strings.FieldsFuncSeq(req.URL.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		name, _, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name) // a bad one names nothing
		if name = strings.ToLower(name); strings.HasSuffix(name, "_method") && len(name) <= len("__method") || strings.Contains(name, "http-method") {
			return true
		}
	}
	return false
}

// isGitFetch reports whether req is addressed like the POST of git clone and git fetch.
func isGitFetch(req *http.Request) bool {
	return req.Method == http.MethodPost && strings.HasSuffix(req.RequestURI, "/git-upload-pack") &&
		!strings.ContainsAny(req.RequestURI, "?#;") && len(req.Header["Content-Type"]) == 1 &&
		req.Header.Get("Content-Type") == "application/x-git-upload-pack-request"
}

// holdsGitFetch reports whether body is git's packet lines and starts as a
// fetch does, so that the address alone does not make any POST a read.
func holdsGitFetch(body []byte, encoding string) bool {
	from := &io.LimitedReader{R: bytes.NewReader(body), N: 4 * maxParsed}
	if encoding == "gzip" { // never unpacked whole: a few KiB could fill MiBs, in every request at once
		unzipped, err := gzip.NewReader(from.R)
		if err != nil {
			return false
		}
		from.R = unzipped
	}
	in := bufio.NewReader(from)
	for first := true; ; first = false {
		head, err := in.Peek(4)
		if err != nil {
			return !first && len(head) == 0 && errors.Is(err, io.EOF) && from.N > 0
		}
		size, err := strconv.ParseUint(string(head), 16, 16)
		if err != nil {
			return false
		}
		length := max(int(size), 4)          // sizes below 4 are separators
		start, _ := in.Peek(min(length, 64)) // Discard repeats the error
		if first && !startsFetch(string(start[4:])) {
			return false
		}
		if _, err := in.Discard(length); err != nil {
			return false
		}
	}
}

func startsFetch(line string) bool {
	switch line = strings.TrimSuffix(line, "\n"); line {
	case "", "command=fetch", "command=ls-refs", "command=bundle-uri", "command=object-info":
		return true
	}
	return strings.HasPrefix(line, "want ")
}
