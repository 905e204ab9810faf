// Command reader is the mail connector's sealed job. See package letter.
package main

import (
	"log"
	"os"
	"runtime/debug"

	"bailey/packages/letter/parse"
)

func main() {
	debug.SetMemoryLimit(128 << 20) // a large message is copied as it is decoded, and the cell's memory is shared
	if err := parse.Serve(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
