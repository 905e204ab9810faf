package backups

import (
	"bytes"
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const (
	headSize = 4096      // more than the header of an age file
	reserve  = 128 << 20 // of the volume, which a spool leaves to the services
)

// A spool is written, and then read. The start of the backup, which holds its key,
// stays in memory. So the blocks that the rest leaves on the volume are noise,
// even with the recovery key, and no forgetting needs to reach them.
type spool struct {
	ctx  context.Context
	head bytes.Buffer
	rest *os.File // has no name
	room int64
	read int64 // of rest
}

func newSpool(ctx context.Context, dir string) (*spool, error) {
	var space unix.Statfs_t
	if err := unix.Statfs(dir, &space); err != nil {
		return nil, err
	}
	rest, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600)
	return &spool{ctx: ctx, rest: rest, room: int64(space.Bavail)*space.Bsize - reserve}, err
}

var errNoRoom = errors.New("the appliance's disk has no room for a copy of your data: remove files or packs, or enlarge the disk")

func (s *spool) Write(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	if s.room -= int64(len(p)); s.room < 0 {
		return 0, errNoRoom
	}
	held, _ := s.head.Write(p[:min(len(p), headSize-s.head.Len())])
	n, err := s.rest.Write(p[held:])
	return held + n, err
}

func (s *spool) Read(p []byte) (int, error) {
	if s.head.Len() > 0 {
		return s.head.Read(p)
	}
	n, err := s.rest.ReadAt(p, s.read)
	s.read += int64(n)
	return n, err
}

func (s *spool) Close() error { return s.rest.Close() }
