// Command reader is the mail connector's sealed job. See package letter.
package main

import (
	"log"
	"os"

	"bailey/packages/letter/parse"
)

func main() {
	if err := parse.Serve(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
