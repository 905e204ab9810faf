package main

import (
	"archive/tar"
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"
)

func runTar(c *call) {
	c.trouble = 2
	c.args = modernTar(c.args)
	c.parse("c|create x|extract t|list f|file: C|directory: z|gzip j|bzip2 v|verbose O|to-stdout h|dereference " +
		"strip-components: exclude: wildcards p no-same-owner")
	switch {
	case c.has("c") && !c.has("j"):
		c.createTar()
	case c.has("x", "t"):
		c.readTar()
	default:
		c.fatal("give -c, -x or -t; new archives can be plain or gzip")
	}
}

// modernTar rewrites `tar xfC A B` as `tar -x -f A -C B`.
func modernTar(args []string) (modern []string) {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return args
	}
	letters, args := args[0], args[1:]
	for _, letter := range letters {
		if modern = append(modern, "-"+string(letter)); strings.ContainsRune("fC", letter) && len(args) > 0 {
			modern, args = append(modern, args[0]), args[1:]
		}
	}
	return append(modern, args...)
}

func (c *call) excluded(name string) bool {
	return slices.ContainsFunc(c.values("exclude"), func(glob string) bool {
		return c.among([]string{glob, "*/" + glob}, name)
	})
}

// among reports whether a pattern matches the name or a folder above it.
func (c *call) among(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = strings.TrimSuffix(glob, "/")
		return c.glob(glob, "").MatchString(name) || c.glob(glob+"/*", "").MatchString(name)
	})
}

func (c *call) createTar() {
	c.need(1, -1)
	name := c.value("f", "-")
	defer c.redirect(name, os.O_TRUNC)()
	archive, _ := os.Stat(c.path(name)) // none for standard output
	out := io.WriteCloser(unclosed{c})
	if c.has("z") {
		out = gzip.NewWriter(c)
	}
	w := tar.NewWriter(out)
	c.dir = c.absolute(c.value("C", "."))
	for _, root := range c.args {
		c.walk(root, walker{follow: choose(c.has("h"), followAll, followNone), before: func(f file) bool {
			return !c.excluded(f.name) && !os.SameFile(archive, f.FileInfo) && c.ok(f.name, c.addToTar(w, f))
		}})
	}
	c.must(name, errors.Join(w.Close(), out.Close()))
}

func (c *call) addToTar(w *tar.Writer, f file) error {
	h, err := tar.FileInfoHeader(f.FileInfo, c.linkTarget(f))
	if err != nil {
		return err
	}
	h.Name, h.ModTime = strings.Trim(f.name, "/")+choose(f.IsDir(), "/", ""), h.ModTime.Truncate(time.Second)
	if c.has("v") {
		c.wrote(io.WriteString(choose(c.value("f", "-") == "-", c.stderr, c.stdout), h.Name+"\n"))
	}
	if !f.Mode().IsRegular() {
		return w.WriteHeader(h)
	}
	in, err := c.open(f.name)
	if err != nil {
		return err
	}
	defer in.Close()
	if err = w.WriteHeader(h); err == nil {
		_, err = io.Copy(w, in)
	}
	return err
}

func (c *call) decompressed(in *input) io.Reader {
	r := bufio.NewReader(in)
	switch magic, _ := r.Peek(3); string(magic) { // a short file fails later
	case "\x1f\x8b\x08":
		z, err := gzip.NewReader(r)
		c.must(in.name, err)
		return z
	case "BZh":
		return bzip2.NewReader(r)
	case "\xfd7z", "\x28\xb5\x2f":
		c.fatal("%s: xz and zstd need a pack that has them", in.name)
	}
	return r
}

func (c *call) readTar() {
	in := c.mustOpen(c.value("f", "-"))
	defer in.Close()
	root, err := os.OpenRoot(c.path(c.value("C", ".")))
	c.must(c.value("C", "."), err)
	defer root.Close()
	stream, found := c.decompressed(in), len(c.args) == 0
	for r := tar.NewReader(stream); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		c.must(in.name, err)
		if h.Typeflag != tar.TypeXGlobalHeader && !c.excluded(h.Name) && (len(c.args) == 0 || c.among(c.args, h.Name)) {
			found = true
			c.tarMember(root, h, r)
		}
	}
	_, err = io.Copy(io.Discard, stream) // the checksum comes last
	if c.ok(in.name, err); !found {
		c.warn("%s: not found in the archive", c.args[0])
	}
}

func (c *call) tarMember(root *os.Root, h *tar.Header, r io.Reader) {
	if c.has("t") && c.has("v") {
		c.printf("%s %d/%d %9d %s ", h.FileInfo().Mode(), h.Uid, h.Gid, h.Size, strftime(h.ModTime.In(c.zone()), "%F %R"))
	}
	if c.has("t", "v") {
		c.print(h.Name, "\n")
	}
	strip := func(name string) string {
		parts := strings.Split(strings.Trim(name, "/"), "/")
		return strings.Join(parts[min(len(parts), c.count("strip-components", 0)):], "/")
	}
	switch name := strip(h.Name); {
	case c.has("t") || name == "":
	case c.has("O"):
		c.copy(name, r)
	case h.Typeflag == tar.TypeLink:
		_ = root.Remove(name) // Link says so if it is still there
		c.ok(name, root.Link(strip(h.Linkname), name))
	default:
		c.ok(name, extract(root, name, h.FileInfo(), choose(h.Typeflag == tar.TypeSymlink, io.Reader(strings.NewReader(h.Linkname)), r)))
	}
}
