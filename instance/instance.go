// Package instance holds what a new appliance starts with.
package instance

import "embed"

// Files are the default policy, the prompts and the standing files.
//
//go:embed *.cedar prompts skills standing
var Files embed.FS
