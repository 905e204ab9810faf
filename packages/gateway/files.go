package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/gateway/inert"
	"bailey/packages/ipc"
)

const (
	linkLife = 10 * time.Minute

	// filePolicy gives a file an origin of its own, in which nothing runs or loads.
	filePolicy = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"

	page      = "text/html; charset=utf-8"
	plainText = "text/plain; charset=utf-8"
	drawing   = "image/svg+xml"
)

// shown has the kinds of file that a browser may show. The others, PDF too, are only saved.
var shown = map[string]string{
	".html": page, ".htm": page, ".svg": drawing,
	".txt": plainText, ".md": plainText, ".csv": plainText, ".tsv": plainText, ".json": plainText, ".log": plainText,
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif", ".webp": "image/webp", ".avif": "image/avif",
	".mp3": "audio/mpeg", ".m4a": "audio/mp4", ".ogg": "audio/ogg", ".wav": "audio/wav", ".mp4": "video/mp4", ".webm": "video/webm",
}

// downloads are the calls that a link may make.
var downloads = map[string]ipc.Endpoint{
	"store/files.get":       api.FilesGet.Endpoint,
	"store/memory.export":   api.MemoryExport.Endpoint,
	"sentinel/audit.export": api.AuditExport.Endpoint,
}

// A link is what a file's path holds, beside its stamp.
type link struct {
	api.LinkedFile
	Token string `json:"token"` // the hash of the login that asked
}

func (s *state) fileLink(r *http.Request, in api.LinkedFile) (string, error) {
	browser := sessionOf(r.Context())
	if browser == nil {
		return "", errNoBrowser
	}
	if in.Call == "" {
		in.Call = "store/files.get"
		in.Argument, _ = json.Marshal(in.Name) // a string always encodes
	}
	if _, ok := downloads[in.Call]; !ok {
		return "", fmt.Errorf("%.80q is not a download that a link can make", in.Call)
	}
	if in.Name = path.Base(in.Name); strings.Trim(in.Name, "./") == "" {
		return "", errors.New("name the file")
	}
	data, err := json.Marshal(link{in, browser.token})
	text := base64url.EncodeToString(data)
	return "/file/" + base64url.EncodeToString(s.stamps.make(linkLife, "file", text)) + "/" + text + "/" + url.PathEscape(in.Name), err
}

var errLink = ipc.Errorf(api.CodeLogin, "this link is too old: open the file from the app again")

func (s *state) serveFile(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", filePolicy)
	var l link
	data, err := base64url.DecodeString(r.PathValue("link"))
	if err != nil || s.stamps.left(r.PathValue("stamp"), "file", r.PathValue("link")) <= 0 || json.Unmarshal(data, &l) != nil {
		refuse(w, errLink)
		return
	}
	ctx, done := s.logins.open(r.Context(), l.Token)
	defer done()
	if browser := sessionOf(ctx); browser == nil || browser.token != l.Token {
		refuse(w, errLink)
		return
	}
	body, err := ipc.Download[json.RawMessage]{Endpoint: downloads[l.Call]}.Do(ctx, s.services, l.Argument)
	if err != nil {
		refuse(w, err)
		return
	}
	defer body.Close()
	if err := present(w, r, l.LinkedFile, body); err != nil {
		panic(http.ErrAbortHandler)
	}
}

func present(w http.ResponseWriter, r *http.Request, f api.LinkedFile, body io.Reader) error {
	kind := shown[strings.ToLower(path.Ext(f.Name))]
	switch {
	case f.Save || kind == "":
		kind = "application/octet-stream"
		w.Header().Set("Content-Disposition", cmp.Or(mime.FormatMediaType("attachment", map[string]string{"filename": f.Name}), "attachment"))
	case kind == page, kind == drawing && r.Header.Get("Sec-Fetch-Dest") != "image": // as a picture, a drawing is inert already
		w.Header().Set("Content-Type", page)
		return inert.Copy(w, body)
	}
	w.Header().Set("Content-Type", kind)
	_, err := io.Copy(w, body)
	return err
}
