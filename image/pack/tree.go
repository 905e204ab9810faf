package pack

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"
)

// A node is a folder if it has children, else a symbolic link if it has a link, else a file.
type node struct {
	children   map[string]*node
	link       string
	content    io.ReaderAt
	size       int64
	executable bool
	modified   time.Time // Python checks its compiled files against it
}

// Linux's limits.
const (
	maxLinks = 40
	maxName  = 255
	maxPath  = 4095
)

func newFolder() *node { return &node{children: map[string]*node{}} }

func newText(text string) *node {
	return &node{content: strings.NewReader(text), size: int64(len(text)), modified: time.Unix(0, 0)}
}

func (n *node) open() io.Reader { return io.NewSectionReader(n.content, 0, n.size) }

var errNoFolder = errors.New("there is no such folder")

// folder finds a folder as a job would, with n as its root, and returns its
// real path too. With create it makes those that are missing.
func (n *node) folder(name string, create bool) (*node, string, error) {
	above, at := []*node{n}, "/"
	for rest, links := strings.Split(name, "/"), 0; len(rest) > 0; {
		part, here := rest[0], above[len(above)-1]
		rest = rest[1:]
		switch next := here.children[part]; {
		case part == "" || part == ".":
		case part == "..":
			above, at = above[:max(1, len(above)-1)], path.Dir(at)
		case len(part) > maxName || len(at)+len(part) >= maxPath || links > maxLinks:
			return nil, "", fmt.Errorf("%.100q is too long, or its links go in a circle", name)
		case next == nil && create:
			here.children[part] = newFolder()
			above, at = append(above, here.children[part]), path.Join(at, part)
		case next != nil && next.children != nil:
			above, at = append(above, next), path.Join(at, part)
		case next != nil && next.link != "":
			if links, rest = links+1, append(strings.Split(next.link, "/"), rest...); path.IsAbs(next.link) {
				above, at = above[:1], "/"
			}
		default:
			return nil, "", fmt.Errorf("%.100q: %w", name, errNoFolder)
		}
	}
	return above[len(above)-1], at, nil
}

// find returns what is at a name, without following a last link, or nil.
func (n *node) find(name string) *node {
	dir, _, err := n.folder(path.Dir(name), false)
	if err != nil {
		return nil
	}
	return dir.children[path.Base(name)]
}

// put replaces what is at a name.
func (n *node) put(name string, child *node) error {
	dir, _, err := n.folder(path.Dir(name), true)
	if err == nil {
		dir.children[path.Base(name)] = child
	}
	return err
}

// offer is put, unless something is there.
func (n *node) offer(name string, child *node) error {
	if n.find(name) != nil {
		return nil
	}
	return n.put(name, child)
}

// paths appends the path of everything below a folder.
func (n *node) paths(all []string, dir string) []string {
	for name, child := range n.children {
		all = child.paths(append(all, dir+"/"+name), dir+"/"+name)
	}
	return all
}
