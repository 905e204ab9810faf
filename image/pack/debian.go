package pack

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"bailey/image"
)

func (b *builder) addDebian(ctx context.Context, packages []string) error {
	files, err := Download(ctx, packages, b.progress)
	if err != nil {
		return err
	}
	return b.addDebs(ctx, files)
}

// addDebs unpacks packages into a merged /usr. It runs none of their scripts.
func (b *builder) addDebs(ctx context.Context, files []string) error {
	var archives []archive
	for _, file := range files {
		name, _, _ := strings.Cut(filepath.Base(file), "_")
		archives = append(archives, archive{name, func() (io.ReadCloser, error) {
			deb, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			data, err := image.DebData(deb)
			return io.NopCloser(data), err
		}})
	}
	all, err := b.readAll(ctx, archives, func(name string) bool {
		if slices.ContainsFunc(b.without, func(pattern string) bool { ok, _ := path.Match(pattern, path.Base(name)); return ok }) {
			return false
		}
		return path.Base(name) == "copyright" || !under(name, "/usr/share/doc", "/usr/share/man", "/usr/share/info", "/usr/share/locale")
	})
	if err != nil {
		return err
	}
	for _, dir := range []string{"bin", "sbin", "lib", "lib64"} {
		b.root.children[dir] = &node{link: "usr/" + dir}
	}
	for _, e := range slices.Concat(all...) {
		// As with dpkg, only a file replaces what is there: /bin stays a link.
		if b.root.find(e.name) == nil || e.node == nil || e.node.content != nil {
			if err := b.apply(e); err != nil {
				return err
			}
		}
	}
	return b.mend()
}

// alternatives are the links that the scripts of common packages would make:
// for a file that matches, where. The first to claim a name has it.
var alternatives = [][2]string{
	{`/usr/bin/dash`, "/usr/bin/sh"},
	{`/usr/bin/[gm]awk`, "/usr/bin/awk"},
	{`/usr/bin/(which)\.debianutils`, "/usr/bin/$1"},
	{`/usr/bin/python3`, "/usr/bin/python"},
	{`/usr/bin/gcc`, "/usr/bin/cc"},
	{`/usr/bin/g\+\+`, "/usr/bin/c++"},
	{`/usr/bin/(nc)\.(openbsd|traditional)`, "/usr/bin/$1"},
	{`/usr/bin/(lua|php)[0-9.]+`, "/usr/bin/$1"},
	{`/usr/bin/(\w+)-im\d\.q16`, "/usr/bin/$1"},
	{`/usr/lib/jvm/[^/]+/bin/(\w+)`, "/usr/bin/$1"},
	{`(/usr/lib/[^/]+)/(?:blas|lapack|openblas-\w+)/(lib[^/]+)`, "$1/$2"},
}

// mend does the part of the packages' scripts that common tools need.
func (b *builder) mend() error {
	errs := []error{b.root.offer("/etc/nsswitch.conf", newText("passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n"))}
	paths := slices.Sorted(slices.Values(b.root.paths(nil, "")))
	for _, a := range alternatives {
		re := regexp.MustCompile("^" + a[0] + "$")
		for _, name := range paths {
			if re.MatchString(name) {
				errs = append(errs, b.root.offer(re.ReplaceAllString(name, a[1]), &node{link: name}))
			}
		}
	}
	return errors.Join(errs...)
}
