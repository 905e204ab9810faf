package egress

import (
	"bytes"
	"compress/gzip"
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
	if encoding == "gzip" {
		unzipped, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return false
		}
		if body, err = io.ReadAll(io.LimitReader(unzipped, 4*maxParsed)); err != nil {
			return false
		}
	}
	for first := true; len(body) >= 4; first = false {
		size, err := strconv.ParseUint(string(body[:4]), 16, 16)
		if size = max(size, 4); err != nil || int(size) > len(body) { // sizes below 4 are separators
			return false
		}
		line := string(body[4:size])
		if body = body[size:]; first && !startsFetch(line) {
			return false
		}
		if len(body) == 0 {
			return true
		}
	}
	return false
}

func startsFetch(line string) bool {
	switch line = strings.TrimSuffix(line, "\n"); line {
	case "", "command=fetch", "command=ls-refs", "command=bundle-uri", "command=object-info":
		return true
	}
	return strings.HasPrefix(line, "want ")
}
