package image

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
	"time"
)

// Bounds on a release archive, unpacked, and on its download.
const (
	maxArchive    = 1 << 30
	downloadLimit = 30 * time.Minute
)

// Download reads the parts of a release from a folder, from a .tar.gz file of
// `make dist`, or from the address of one. With a digest, the file must have that SHA-256.
func Download(ctx context.Context, where, digest string) (*Parts, error) {
	if info, err := os.Stat(where); err == nil && info.IsDir() && digest == "" {
		return ReadParts(where)
	}
	ctx, cancel := context.WithTimeout(ctx, downloadLimit)
	defer cancel()
	archive, err := openArchive(ctx, where, digest != "")
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	h := sha256.New()
	files, err := unpackParts(io.TeeReader(io.LimitReader(archive, maxArchive), h))
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole release archive, and nothing was installed (%w): get it again", where, err)
	}
	if got := hex.EncodeToString(h.Sum(nil)); digest != "" && !strings.EqualFold(got, digest) {
		return nil, fmt.Errorf("%s has the SHA-256 %s, not the one that you gave, and nothing was installed", where, got)
	}
	return readParts(where, func(name string) ([]byte, error) {
		if files[name] == nil {
			return nil, fs.ErrNotExist
		}
		return files[name], nil
	})
}

// openArchive takes an archive over plain HTTP only if its digest is known.
func openArchive(ctx context.Context, where string, pinned bool) (io.ReadCloser, error) {
	if !strings.Contains(where, "://") {
		return os.Open(where)
	}
	admit := func(r *http.Request, before []*http.Request) error {
		if len(before) >= 10 {
			return errors.New("too many redirects")
		}
		if r.URL.Scheme != "https" && !pinned {
			return errors.New("anyone on the way could change a release that does not come over https: use https, or give its digest with --sha256")
		}
		return nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, where, nil)
	if err != nil {
		return nil, err
	}
	if err := admit(request, nil); err != nil {
		return nil, err
	}
	reply, err := (&http.Client{CheckRedirect: admit, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true}}).Do(request)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode != http.StatusOK {
		reply.Body.Close()
		return nil, fmt.Errorf("%s answers %q: check the address", where, reply.Status)
	}
	return reply.Body, nil
}

// unpackParts keeps the parts in memory, and reads to the end, where the checksum is.
func unpackParts(archive io.Reader) (map[string][]byte, error) {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return nil, err
	}
	bounded, files := &io.LimitedReader{R: unzipped, N: maxArchive}, map[string][]byte{}
	for entries := tar.NewReader(bounded); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if name := path.Base(entry.Name); name == PartsFile || new(Parts).files()[name] != nil {
			if files[name], err = io.ReadAll(io.LimitReader(entries, MaxUKI)); err != nil {
				return nil, err
			}
		}
	}
	if _, err = io.Copy(io.Discard, bounded); err == nil && bounded.N == 0 {
		err = fmt.Errorf("it holds over %d MiB", maxArchive>>20)
	}
	return files, err
}
