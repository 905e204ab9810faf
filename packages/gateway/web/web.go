// Package web is the owner's page: static files that make the same calls as
// the CLI. There is no build step; `tsc -p .` checks the scripts' types.
package web

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed static
var files embed.FS

// Handler serves the page. It holds nothing private, so anyone may load it.
func Handler() http.Handler {
	static, err := fs.Sub(files, "static")
	if err != nil {
		panic(err) // the name is a constant
	}
	return http.FileServerFS(static)
}
