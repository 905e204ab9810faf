// Package tools has the tools that run inside the job of an agent or an errand.
// They return no labels: the kernel and Sentinel label the job itself.
package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"bailey/packages/api"
	"bailey/packages/folder"
	"bailey/packages/label"
	"bailey/packages/tool"
)

const (
	maxRead    = api.MaxResult - 256 // leaves room for the word on how to read on
	maxEdit    = 8 << 20
	maxEntries = 500
)

// areas reaches the areas and nothing else, so that a model cannot write to
// the agent's own process through /proc.
type areas struct {
	base    string
	writing sync.Mutex // or one of two parallel edits would be lost
}

type fileArguments struct {
	Path, Content, Old, New string
	Offset                  int64
}

// Files returns the tools on the areas that are mounted under base.
func Files(base string) []tool.Tool {
	a := &areas{base: base}
	const p = `"path":{"type":"string"}`
	return []tool.Tool{
		tool.New("read_file", "Read a text file.",
			p+`,"offset":{"type":"integer","description":"the byte to start at"}`, []string{"path"}, a.in(read)),
		tool.New("write_file", "Make or replace a file in /workspace.",
			p+`,"content":{"type":"string"}`, []string{"path", "content"}, a.in(a.write)),
		tool.New("edit_file", "Replace the text old, which must occur exactly once in a file in /workspace, with new.",
			p+`,"old":{"type":"string"},"new":{"type":"string"}`, []string{"path", "old", "new"}, a.in(a.edit)),
		tool.New("list_files", "List a folder, such as /files or /workspace.", p, []string{"path"}, a.in(list)),
	}
}

// in calls f with the area that the path is in, and the path inside it.
func (a *areas) in(f func(*os.Root, fileArguments) (string, error)) func(context.Context, tool.Call, fileArguments) (string, label.Set, error) {
	return func(_ context.Context, _ tool.Call, args fileArguments) (string, label.Set, error) {
		if !path.IsAbs(args.Path) {
			args.Path = "/workspace/" + args.Path
		}
		area, rest, _ := strings.Cut(path.Clean(args.Path)[1:], "/")
		if area != "files" && area != "workspace" && area != "memory" {
			return "", 0, errors.New("use a path under /files, /workspace or /memory")
		}
		root, err := os.OpenRoot(path.Join(a.base, area))
		if err != nil {
			return "", 0, err
		}
		defer root.Close()
		args.Path = path.Clean(rest)
		text, err := f(root, args)
		return text, 0, err
	}
}

func read(root *os.Root, args fileArguments) (string, error) {
	f, size, err := folder.Open(root, args.Path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.NewSectionReader(f, args.Offset, maxRead))
	if bytes.IndexByte(data, 0) >= 0 {
		return "", fmt.Errorf("this is not plain text (%d bytes): use read_document, query_table or the shell", size)
	}
	if end := args.Offset + int64(len(data)); end < size {
		if line := bytes.LastIndexByte(data, '\n'); line > 0 {
			data = data[:line+1]
		}
		data = fmt.Appendf(data, "\n[The file has %d bytes. Read on with offset %d, or use the shell.]", size, args.Offset+int64(len(data)))
	}
	return string(data), err
}

func (a *areas) write(root *os.Root, args fileArguments) (string, error) {
	a.writing.Lock()
	defer a.writing.Unlock()
	return replace(root, args.Path, args.Content)
}

func replace(root *os.Root, name, content string) (string, error) {
	if path.Base(root.Name()) != "workspace" {
		return "", errors.New("only /workspace can be written: make a copy there")
	}
	err := folder.Replace(root, name, strings.NewReader(content))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to /workspace/%s.", len(content), name), nil
}

func (a *areas) edit(root *os.Root, args fileArguments) (string, error) {
	a.writing.Lock()
	defer a.writing.Unlock()
	f, _, err := folder.Open(root, args.Path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxEdit+1))
	switch n := strings.Count(string(data), args.Old); {
	case err != nil:
		return "", err
	case len(data) > maxEdit:
		return "", fmt.Errorf("the file is over %d MiB: change it with the shell", maxEdit>>20)
	case n != 1:
		return "", fmt.Errorf("nothing was changed: old occurs %d times, and must occur once. Copy it exactly, with enough of the text around it", n)
	}
	return replace(root, args.Path, strings.Replace(string(data), args.Old, args.New, 1))
}

func list(root *os.Root, args fileArguments) (string, error) {
	entries, err := folder.List(root, args.Path, maxEntries+1)
	if err == nil && len(entries) == 0 {
		return "The folder is empty.", nil
	}
	var b strings.Builder
	for i, e := range entries {
		switch {
		case i == maxEntries:
			b.WriteString("[There are more: use the shell.]\n")
		case e.IsDir():
			fmt.Fprintf(&b, "%s/\n", e.Name())
		case e.Mode().Type() == fs.ModeSymlink:
			fmt.Fprintf(&b, "%s\ta link\n", e.Name())
		default:
			fmt.Fprintf(&b, "%s\t%d bytes\n", e.Name(), e.Size())
		}
	}
	return b.String(), err
}
