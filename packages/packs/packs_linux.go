// Package packs keeps the owner's packs on the volume and mounts them for jobs.
//
// A pack is stored as one file: the uploaded bytes, which only the kernel
// reads, and then a trailer of JSON that describes them.
package packs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"bailey/packages/api"
	"bailey/packages/durable"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

const (
	version     = 1
	trailerSize = 8 << 10
	maxSource   = 1000
	reserve     = 256 << 20 // of the volume, which no pack may take from chats and the audit log
)

type trailer struct {
	Version int `json:"version"`
	api.Pack
}

// A Shelf is a folder of packs.
type Shelf struct {
	// Released is told the folder of each pack that is removed or replaced. Set it before Routes.
	Released func(dir string)

	dir, mounts string
	promised    func() int64

	adding sync.Mutex // one upload at a time, so that the free space is known

	mu      sync.Mutex        // guards mounted, and the names in dir
	mounted map[string]string // by the pack's name
}

// Open returns the packs that are kept in dir. They are mounted under mounts.
// promised tells how much of the free space in dir is kept for others.
func Open(dir, mounts string, promised func() int64) (*Shelf, error) {
	s := &Shelf{Released: func(string) {}, dir: dir, mounts: mounts, promised: promised, mounted: map[string]string{}}
	err := errors.Join(os.MkdirAll(dir, 0o700), os.MkdirAll(mounts, 0o700), os.RemoveAll(s.partial()))
	return s, errors.Join(err, durable.SyncDir(filepath.Dir(dir)))
}

// Routes adds the calls about packs to m.
func (s *Shelf) Routes(m *ipc.Mux) {
	api.PackAdd.Handle(m, s.add, machine.Gateway)
	api.PackRemove.Handle(m, s.remove, machine.Gateway)
	api.PackList.Handle(m, s.list, machine.Gateway, machine.Store)
}

func (s *Shelf) partial() string         { return filepath.Join(s.dir, "partial") }
func (s *Shelf) path(name string) string { return filepath.Join(s.dir, name+".pack") }

func (s *Shelf) add(ctx context.Context, p api.Pack) (api.Pack, error) {
	if !s.adding.TryLock() {
		return p, errors.New("another pack is being added: try again when it is done")
	}
	defer s.adding.Unlock()
	if err := s.admit(p); err != nil {
		return p, err
	}
	defer os.Remove(s.partial())
	p.Added, p.Source = time.Now().UTC(), strings.ToValidUTF8(p.Source[:min(len(p.Source), maxSource)], "")
	if err := s.receive(p, ipc.Body(ctx)); err != nil {
		return p, err
	}
	dir, err := s.mount(s.partial())
	if err != nil {
		return p, fmt.Errorf("that is not a pack; make one with `bailey pack build` (%w)", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := os.Rename(s.partial(), s.path(p.Name)); err != nil {
		return p, errors.Join(err, unmount(dir))
	}
	err = s.release(p.Name)
	s.mounted[p.Name] = dir
	return p, errors.Join(err, durable.SyncDir(s.dir))
}

func (s *Shelf) admit(p api.Pack) error {
	if err := api.CheckPackName(p.Name); err != nil {
		return err
	}
	if p.Size <= 0 || p.Size > api.MaxPack {
		return fmt.Errorf("a pack cannot be empty, or larger than %d GiB", api.MaxPack>>30)
	}
	var st unix.Statfs_t
	if err := unix.Statfs(s.dir, &st); err != nil {
		return err
	}
	if room := int64(st.Bavail)*st.Bsize - s.promised() - reserve; p.Size > room {
		return fmt.Errorf("the pack needs %d MiB and there is room for %d: remove another pack first, or enlarge the disk", p.Size>>20, max(0, room)>>20)
	}
	return nil
}

func (s *Shelf) receive(p api.Pack, body io.Reader) error {
	f, err := os.OpenFile(s.partial(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	sum := sha256.New()
	n, err := io.CopyBuffer(io.MultiWriter(f, sum), io.LimitReader(body, p.Size+1), make([]byte, 1<<20))
	if err != nil {
		return fmt.Errorf("receive the pack: %w", err)
	}
	if n != p.Size || hex.EncodeToString(sum.Sum(nil)) != p.SHA256 {
		return errors.New("the pack did not arrive as it was described: add it again")
	}
	text, err := json.Marshal(trailer{version, p})
	if err == nil {
		_, err = f.WriteString(string(text) + strings.Repeat(" ", trailerSize-len(text)))
	}
	return errors.Join(err, f.Sync())
}

func (s *Shelf) describe(name string) (api.Pack, error) {
	f, err := os.Open(s.path(name))
	if err != nil {
		return api.Pack{}, explain(name, err)
	}
	defer f.Close()
	var t trailer
	if _, err = f.Seek(-trailerSize, io.SeekEnd); err == nil {
		err = json.NewDecoder(f).Decode(&t)
	}
	if err != nil || t.Version != version {
		return api.Pack{}, fmt.Errorf("the pack %s is damaged, or from a newer Bailey: add it again, or remove it", name)
	}
	return t.Pack, nil
}

func explain(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no pack named %s: see `bailey pack list`", name)
	}
	return err
}

// list shows a pack that it cannot read too, with the reason as its source.
func (s *Shelf) list(context.Context, ipc.None) ([]api.Pack, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries, err := os.ReadDir(s.dir)
	all := []api.Pack{}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".pack"); ok {
			p, err := s.describe(name)
			if err != nil {
				p = api.Pack{Name: name, Source: err.Error()}
			}
			all = append(all, p)
		}
	}
	return all, err
}

func (s *Shelf) remove(_ context.Context, name string) (none ipc.None, err error) {
	if err := api.CheckPackName(name); err != nil {
		return none, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := os.Remove(s.path(name)); err != nil {
		return none, explain(name, err)
	}
	return none, errors.Join(s.release(name), durable.SyncDir(s.dir))
}
