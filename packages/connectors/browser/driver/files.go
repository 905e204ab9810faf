package driver

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// Files pass through the pipe, so Chromium's job needs no folder that another shares.

const attach = `function (name, type, data) {
	if (!(this instanceof HTMLInputElement) || this.type !== "file" || this.disabled) return "it takes no file"
	const list = new DataTransfer
	for (const file of this.multiple ? this.files : []) list.items.add(file)
	list.items.add(new File([Uint8Array.fromBase64(data)], name, {type}))
	this.files = list.files
	for (const name of ["input", "change"]) this.dispatchEvent(new Event(name, {bubbles: true}))
	return ""
}`

// Upload puts a file in a file field. Any other element is clicked, and must then ask for a file in its own frame.
func (b *Browser) Upload(ctx context.Context, ref int, name string, data []byte) error {
	f, err := b.Examine(ctx, ref)
	if err != nil {
		return err
	}
	h, err := b.find(ctx, ref)
	if err == nil && !f.File {
		h.object, err = b.openChooser(ctx, ref, h.target)
	}
	if err != nil {
		return err
	}
	kind := mime.TypeByExtension(path.Ext(name))
	if kind == "" {
		kind = http.DetectContentType(data)
	}
	kind, _, _ = strings.Cut(kind, ";")
	return b.act(ctx, func() error { return b.try(ctx, h, attach, name, kind, base64.StdEncoding.EncodeToString(data)) })
}

// openChooser clicks an element, and returns the file field that opens.
func (b *Browser) openChooser(ctx context.Context, ref int, in target) (object string, _ error) {
	take := func() (e element) {
		b.state.Lock()
		defer b.state.Unlock()
		e, b.chooser = b.chooser, element{}
		return e
	}
	take()
	if err := b.Click(ctx, ref); err != nil {
		return "", err
	}
	if chooser := take(); chooser.target == in {
		return b.object(ctx, chooser)
	}
	return "", errors.New("it was clicked, but asked for no file")
}

// Offered returns the address of the last download that a page began.
func (b *Browser) Offered() string {
	b.state.Lock()
	defer b.state.Unlock()
	return b.offered
}

// shortestTelling is the length from which a secret is unlikely to be in a file by chance.
const shortestTelling = 6

// Download gets a file of up to limit bytes, with the browser's cookies. Its name is the site's word.
func (b *Browser) Download(ctx context.Context, address string, limit int) (name string, data []byte, _ error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return "", nil, errors.New("only what has an http or https address can be downloaded: give the ref of its link")
	}
	tab, err := b.front(ctx)
	if err != nil {
		return "", nil, err
	}
	var out struct {
		Resource struct {
			Success        bool
			HTTPStatusCode int
			Stream         string
			Headers        map[string]string
		}
	}
	b.view.left = b.view.loader
	options := args{"disableCache": true, "includeCredentials": true}
	if err := b.call(ctx, tab.session, "Network.loadNetworkResource", args{"frameId": tab.frame, "url": address, "options": options}, &out); err != nil {
		return "", nil, err
	} else if !out.Resource.Success {
		return "", nil, fmt.Errorf("the download failed, with the status %d", out.Resource.HTTPStatusCode)
	}
	defer b.send(tab.session, "IO.close", args{"handle": out.Resource.Stream}, nil)
	header := http.Header{}
	for key, value := range out.Resource.Headers {
		header.Set(key, value)
	}
	if strings.Contains(strings.ToLower(header.Get("Content-Type")), "html") { // its source can hold a session's tokens
		return "", nil, errors.New("that is a page, not a file: open it")
	}
	if data, err = b.drain(ctx, tab.session, out.Resource.Stream, limit); err != nil {
		return "", nil, err
	}
	if slices.ContainsFunc(b.secrets, func(s string) bool { return len(s) >= shortestTelling && bytes.Contains(data, []byte(s)) }) {
		return "", nil, errors.New("the file holds a password, a code or a card's number, so it was not saved")
	}
	name = path.Base(u.Path)
	if _, given, _ := mime.ParseMediaType(header.Get("Content-Disposition")); given["filename"] != "" {
		name = given["filename"]
	}
	return b.line(name, 200), data, nil
}

func (b *Browser) drain(ctx context.Context, session, stream string, limit int) (data []byte, _ error) {
	for {
		var piece struct {
			Base64Encoded, EOF bool
			Data               string
		}
		err := b.call(ctx, session, "IO.read", args{"handle": stream, "size": 1 << 20}, &piece)
		if err == nil && piece.Base64Encoded {
			data, err = base64.StdEncoding.AppendDecode(data, []byte(piece.Data))
		} else {
			data = append(data, piece.Data...)
		}
		if len(data) > limit {
			return nil, fmt.Errorf("the file is over the %d KiB that this errand can still download", limit>>10)
		} else if err != nil || piece.EOF {
			return data, err
		}
	}
}

// A Cookie is as Chromium gives and takes it.
type Cookie struct {
	Name     string  `json:"name"`
	Value    string  `json:"value"`
	Domain   string  `json:"domain"`
	Path     string  `json:"path"`
	Expires  float64 `json:"expires"`
	Secure   bool    `json:"secure"`
	HTTPOnly bool    `json:"httpOnly"`
	SameSite string  `json:"sameSite,omitempty"`
}

// Cookies returns all that the browser has. They are secrets.
func (b *Browser) Cookies(ctx context.Context) ([]Cookie, error) {
	var out struct{ Cookies []Cookie }
	err := b.call(ctx, "", "Storage.getCookies", nil, &out)
	return out.Cookies, err
}

// SetCookies adds cookies.
func (b *Browser) SetCookies(ctx context.Context, cookies []Cookie) error {
	return b.call(ctx, "", "Storage.setCookies", args{"cookies": cookies}, nil)
}
