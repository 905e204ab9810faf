package memory

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path"
	"sync"

	"bailey/packages/label"
	"bailey/packages/store/db"
	"bailey/packages/store/items"
)

// The views are in memory, so they hold only the latest. Search finds the rest.
const (
	viewedDays   = 60
	viewedPeople = 200
)

// viewed is what a job counts as having read when it touches /memory. What has
// another label stays out of the views, or they would launder it.
const viewed = items.Plain | label.Untrusted

type views struct {
	mu      sync.Mutex
	written map[string]string
}

// writeViews brings /memory up to date.
func (m *Memory) writeViews(ctx context.Context) error {
	m.views.mu.Lock()
	defer m.views.mu.Unlock()
	pages, err := db.Get(ctx, m.DB, func(tx *sql.Tx) (map[string]string, error) {
		return m.reader(tx, viewed).pages(viewedPeople, m.Now().AddDate(0, 0, -viewedDays))
	})
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(m.Views)
	if err != nil {
		return err
	}
	defer root.Close()
	before := m.views.written
	m.views.written = nil // until all has worked
	for name, text := range pages {
		if old, ok := before[name]; !ok || old != text {
			const partial = ".partial"
			if err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(partial, []byte(text), 0o644), root.Rename(partial, name)); err != nil {
				return err
			}
		}
	}
	m.views.written = pages
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if _, wanted := pages[name]; err != nil || wanted || entry.IsDir() {
			return err
		}
		return root.Remove(name)
	})
}
