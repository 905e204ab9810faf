package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bailey/packages/api"
)

func init() {
	files := &cobra.Command{
		Use:   "files",
		Short: "Give your agent files, and fetch what it made",
		Long:  "Jobs see your files under /files, read-only. What they make is under /workspace:\nuse a name like /workspace/report.md with get, list and remove.",
		Args:  cobra.NoArgs,
		RunE:  listFiles,
	}
	files.AddCommand(
		&cobra.Command{Use: "put LOCAL [NAME]", Short: "Upload a file; - is standard input", Args: cobra.RangeArgs(1, 2), RunE: putFile},
		&cobra.Command{Use: "get NAME [LOCAL]", Short: "Print a file, or save it as LOCAL", Args: cobra.RangeArgs(1, 2), RunE: getFile},
		&cobra.Command{Use: "list [FOLDER]", Short: "List the files", Args: cobra.MaximumNArgs(1), RunE: listFiles},
		&cobra.Command{Use: "remove NAME", Short: "Remove a file", Args: cobra.ExactArgs(1), RunE: removeFile},
	)
	root.AddCommand(files)
}

func putFile(cmd *cobra.Command, args []string) (err error) {
	local, put := os.Stdin, api.FilePut{Name: cmp.Or(strings.Join(args[1:], ""), filepath.Base(args[0]))}
	if put.Name == "-" {
		return errors.New("name the file: bailey files put - NAME")
	}
	if args[0] != "-" {
		if local, err = os.Open(args[0]); err != nil {
			return err
		}
		defer local.Close()
		info, err := local.Stat()
		if err != nil {
			return err
		}
		if info.IsDir() {
			return fmt.Errorf("%s is a folder: put its files one at a time, or as an archive", args[0])
		}
		if info.Mode().IsRegular() {
			put.Size = info.Size()
		}
	}
	client, err := connect()
	if err != nil {
		return err
	}
	sent := newTransfer()
	file, err := api.FilesPut.Upload(cmd.Context(), client, put, io.TeeReader(local, sent))
	if err != nil {
		return err
	}
	return done(file, "Stored /files/%s (%d bytes).", file.Name, file.Size)
}

func getFile(cmd *cobra.Command, args []string) error {
	client, err := connect()
	if err != nil {
		return err
	}
	content, err := api.FilesGet.Do(cmd.Context(), client, args[0])
	if err != nil {
		return err
	}
	defer content.Close()
	switch {
	case len(args) == 2:
		size, err := saveAs(args[1], io.TeeReader(content, newTransfer()))
		if err != nil {
			return err
		}
		return done(map[string]any{"name": args[1], "size": size}, "Saved %s (%d bytes).", args[1], size)
	case *asJSON:
		data, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return show(map[string]any{"name": args[0], "base64": data}, nil)
	}
	_, err = io.Copy(jobOutput(os.Stdout), content)
	return err
}

// saveAs leaves an existing file as it was unless all of content arrives.
func saveAs(name string, content io.Reader) (int64, error) {
	f, err := os.CreateTemp(filepath.Dir(name), ".bailey-")
	if err != nil {
		return 0, err
	}
	defer os.Remove(f.Name())
	size, err := io.Copy(f, content)
	if err := cmp.Or(err, f.Close()); err != nil {
		return 0, err
	}
	return size, os.Rename(f.Name(), name)
}

func listFiles(cmd *cobra.Command, args []string) error {
	files, err := call(cmd, api.FilesList, strings.Join(args, ""))
	if err != nil {
		return err
	}
	return table(files, "There are no files. Add one with `bailey files put`.", []string{"NAME", "BYTES", "CHANGED"}, func(f api.File) []string {
		return []string{f.Name, strconv.FormatInt(f.Size, 10), f.Time.Local().Format("2006-01-02 15:04")}
	})
}

func removeFile(cmd *cobra.Command, args []string) error {
	if _, err := call(cmd, api.FilesRemove, args[0]); err != nil {
		return err
	}
	return done(map[string]string{"removed": args[0]}, "Removed %s.", args[0])
}

// A transfer counts the bytes written to it, and shows on a terminal how far a slow one is.
type transfer struct {
	bytes int64
	shown time.Time
}

func newTransfer() *transfer { return &transfer{shown: time.Now()} }

func (t *transfer) Write(p []byte) (int, error) {
	if t.bytes += int64(len(p)); time.Since(t.shown) > time.Second/2 && term.IsTerminal(int(os.Stderr.Fd())) {
		t.shown = time.Now()
		fmt.Fprintf(os.Stderr, "%d MiB\r", t.bytes>>20)
	}
	return len(p), nil
}
