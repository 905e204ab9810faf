package egress

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"sync/atomic"
)

var errSpoolFull = fmt.Errorf("requests that wait for the owner may hold %d MiB in all: send it in smaller parts", maxSpooled>>20)

// A spool holds a body on disk while it waits at a card. The file has no name
// and its key is only in memory, so freed blocks give nothing away.
type spool struct {
	file  *os.File
	block cipher.Block
	w     io.Writer
	size  int64
	total *atomic.Int64 // of all spools
}

func newSpool(dir string, total *atomic.Int64) (*spool, error) {
	key := make([]byte, 32)
	rand.Read(key)
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "spool")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	s := &spool{file: file, block: block, total: total}
	s.w = cipher.StreamWriter{S: s.keystream(), W: file}
	return s, nil
}

// keystream can start from zero, because the key serves one file.
func (s *spool) keystream() cipher.Stream { return cipher.NewCTR(s.block, make([]byte, aes.BlockSize)) }

func (s *spool) Write(p []byte) (int, error) {
	if s.size += int64(len(p)); s.total.Add(int64(len(p))) > maxSpooled {
		return 0, errSpoolFull
	}
	return s.w.Write(p)
}

func (s *spool) reader() io.Reader {
	return cipher.StreamReader{S: s.keystream(), R: io.NewSectionReader(s.file, 0, s.size)}
}

func (s *spool) close() {
	if s != nil {
		s.file.Close()
		s.total.Add(-s.size)
	}
}
