package main

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"os"
	"path"
	"strings"
)

// setBody gives the request the body that the options describe, if any.
func (c *call) setBody(req *http.Request) {
	post := func(kind string) {
		req.Method = http.MethodPost
		req.Header.Set("Content-Type", kind)
	}
	kind := choose(c.has("json"), "application/json", "application/x-www-form-urlencoded")
	var data []option
	for _, o := range c.options {
		if o.name == "d" || o.name == "json" || strings.HasPrefix(o.name, "data-") {
			data = append(data, o)
		}
	}
	switch {
	case c.has("T"):
		req.Method = http.MethodPut
		c.sendFile(req, c.value("T", ""))
	case c.has("F"):
		body, kind := c.form()
		post(kind)
		sendText(req, body)
	case len(data) == 0:
	case c.has("G"):
		req.URL.RawQuery = strings.TrimPrefix(req.URL.RawQuery+"&"+c.joinData(data), "&")
	case len(data) == 1 && namesFile(data[0]):
		post(kind)
		c.sendFile(req, data[0].value[1:])
	default:
		post(kind)
		sendText(req, c.joinData(data))
	}
}

func namesFile(o option) bool {
	return !strings.HasPrefix(o.name, "data-") && strings.HasPrefix(o.value, "@")
}

func (c *call) joinData(data []option) string {
	parts := make([]string, len(data))
	for i, o := range data {
		switch start := strings.Index(o.value, "=") + 1; {
		case namesFile(o):
			parts[i] = c.readFile(o.value[1:])
		case o.name == "data-urlencode":
			parts[i] = strings.TrimPrefix(o.value[:start], "=") + url.QueryEscape(o.value[start:])
		default:
			parts[i] = o.value
		}
	}
	return strings.Join(parts, "&")
}

func sendText(req *http.Request, text string) {
	if text != "" {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
		req.Body, req.ContentLength = io.NopCloser(strings.NewReader(text)), int64(len(text))
	}
}

// wholeBody is how much of a pipe is read before the request starts. A body
// that ends within it is sent with its length, which many servers demand.
const wholeBody = 1 << 20

func (c *call) sendFile(req *http.Request, name string) {
	in := c.mustOpen(name)
	if f, size := in.regular(); f != nil && in.own != nil {
		req.Body, req.ContentLength = f, size
		req.GetBody = func() (io.ReadCloser, error) { return os.Open(f.Name()) }
		return
	}
	start, err := io.ReadAll(io.LimitReader(in, wholeBody))
	c.must(name, err)
	if len(start) < wholeBody {
		sendText(req, string(start))
	} else {
		req.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), in.r))
	}
}

// form writes the fields NAME=VALUE and NAME=@FILE[;type=TYPE].
func (c *call) form() (body, kind string) {
	var b strings.Builder
	w := multipart.NewWriter(&b)
	for _, field := range c.values("F") {
		name, value, _ := strings.Cut(field, "=")
		file, isFile := strings.CutPrefix(value, "@")
		if !isFile {
			c.must(name, w.WriteField(name, value))
			continue
		}
		file, kind, _ := strings.Cut(file, ";type=")
		part, err := w.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {multipart.FileContentDisposition(name, path.Base(file))},
			"Content-Type":        {cmp.Or(kind, mime.TypeByExtension(path.Ext(file)), "application/octet-stream")},
		})
		c.must(name, err)
		c.wrote(io.WriteString(part, c.readFile(file)))
	}
	c.must("form", w.Close())
	return b.String(), w.FormDataContentType()
}
