// Command documents reads the owner's documents for the agent. It runs in the
// cell, in a job of its own, so a hostile file meets nothing that it could use.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"bailey/packages/documents/table"
	"bailey/packages/documents/text"
)

const usage = `usage: documents text [-page N] FILE      PDF, DOCX or HTML as text; with -page, a part from there on
       documents picture [-page N] FILE   a picture, or a PDF's page, as a JPEG for a model
       documents sql [-query SQL] [-decimal point|comma] [-dates day-first|month-first] [-encoding NAME] FILE [FILE...]`

func main() {
	if err := run(os.Stdout, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(w io.Writer, args []string) error {
	var o table.Options
	flags := flag.NewFlagSet("documents", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	page, query := flags.Uint("page", 0, ""), flags.String("query", "", "")
	flags.StringVar(&o.Decimal, "decimal", "", "")
	flags.StringVar(&o.Dates, "dates", "", "")
	flags.StringVar(&o.Encoding, "encoding", "", "")
	switch {
	case len(args) == 0 || flags.Parse(args[1:]) != nil || flags.NArg() == 0:
	case args[0] == "sql":
		return sql(w, flags.Args(), *query, o)
	case args[0] == "text" && flags.NArg() == 1:
		return text.Write(w, flags.Arg(0), int(min(*page, 1<<20)))
	case args[0] == "picture" && flags.NArg() == 1:
		return text.Picture(w, flags.Arg(0), int(min(max(*page, 1), 1<<20)))
	}
	return errors.New(usage)
}

func sql(w io.Writer, paths []string, query string, o table.Options) error {
	db, err := table.Open(paths, o)
	if err != nil {
		return err
	}
	defer db.Close()
	if query == "" {
		return db.Describe(w)
	}
	return db.Query(w, query)
}
