// Package quiet keeps the verifiers' log out of the CLI's output. The first
// call of logger.Init wins, go-tdx-guest makes one for standard output, and Go
// initialises this package before it because its path sorts first.
package quiet

import (
	"io"

	"github.com/google/logger"
)

func init() { logger.Init("", false, false, io.Discard) }
