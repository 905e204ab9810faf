package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// DebData returns the tar stream of a Debian package's files.
func DebData(deb []byte) (io.Reader, error) {
	name, member, err := dataMember(deb)
	if err != nil {
		return nil, err
	}
	return decompress(name, member)
}

// unpackDeb writes the regular files of a Debian package under dir.
func unpackDeb(deb []byte, dir string) error {
	data, err := DebData(deb)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for files := tar.NewReader(data); ; {
		h, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && h.Typeflag == tar.TypeReg {
			err = unpackFile(root, path.Clean(h.Name), files)
		}
		if err != nil {
			return err
		}
	}
}

func unpackFile(root *os.Root, name string, r io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	f, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, r)
	return errors.Join(err, f.Close())
}

// dataMember finds data.tar.* in the ar archive that a .deb is.
func dataMember(deb []byte) (name string, data []byte, err error) {
	const headerSize = 60
	rest, ok := bytes.CutPrefix(deb, []byte("!<arch>\n"))
	for ok && len(rest) >= headerSize {
		name = strings.TrimRight(string(rest[:16]), " /")
		size, err := strconv.Atoi(strings.TrimSpace(string(rest[48:58])))
		if rest = rest[headerSize:]; err != nil || size < 0 || size > len(rest) {
			break
		}
		if strings.HasPrefix(name, "data.tar") {
			return name, rest[:size], nil
		}
		rest = rest[min(size+size%2, len(rest)):]
	}
	return "", nil, errors.New("it is not a whole .deb file")
}

// decompress undoes the compression that a file's name ends in.
func decompress(name string, data []byte) (io.Reader, error) {
	r := bytes.NewReader(data)
	switch path.Ext(name) {
	case ".xz":
		return xz.NewReader(r)
	case ".gz":
		return gzip.NewReader(r)
	case ".zst":
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	case ".tar", ".ko":
		return r, nil
	}
	return nil, fmt.Errorf("the compression of %s is not supported", name)
}
