// Package web is the owner's app: static files that make the same calls as
// the CLI. There is no build step; `tsc -p .` checks the scripts' types.
package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"
)

//go:generate go run ./declare

//go:embed static
var files embed.FS

// release is a path such as "/0123456789abcdef/", which changes with any file.
var release = sync.OnceValue(func() string {
	sum := sha256.New()
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error { // embedded files can be read
		data, _ := files.ReadFile(name) // a folder has none
		fmt.Fprintln(sum, name, len(data))
		sum.Write(data)
		return nil
	})
	return fmt.Sprintf("/%.8x/", sum.Sum(nil))
})

// Handler serves the app. It holds nothing private, so anyone may load it. The
// page names its files under release, where a browser may keep them for good:
// so it asks for each once, and never mixes those of two releases.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, lasting := strings.CutPrefix(r.URL.Path, release())
		name = cmp.Or(strings.TrimPrefix(name, "/"), "index.html")
		data, err := files.ReadFile("static/" + name)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		if name == "index.html" {
			data = bytes.ReplaceAll(data, []byte(`="./`), []byte(`="`+release()))
		} else if lasting {
			w.Header().Set("Cache-Control", "max-age=31536000, immutable")
		}
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	})
}
