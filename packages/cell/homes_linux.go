package cell

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"sync"

	"bailey/packages/durable"
	"bailey/packages/label"
)

// homes remembers the labels of the kept homes. A home takes the labels of each
// job that holds it. While it is held, its file says label.All, which is what
// counts after a crash.
type homes struct {
	dir  string
	held sync.Map
}

// homeFormat is a version and the labels.
const homeFormat = "v1 %x\n"

// open takes a home and returns its labels. The caller must call done with the
// labels of its job, once none of the job's processes is left.
func (h *homes) open(name string) (labels label.Set, done func(label.Set), err error) {
	if name == "" {
		return 0, func(label.Set) {}, nil
	}
	if !filepath.IsLocal(name) || filepath.Base(name) != name {
		return 0, nil, fmt.Errorf("%q cannot name a home: use letters, digits and dashes", name)
	}
	if _, taken := h.held.LoadOrStore(name, true); taken {
		return 0, nil, fmt.Errorf("another job holds the home %q: wait for it to end", name)
	}
	labels = h.read(name)
	if err := h.write(name, label.All); err != nil {
		h.held.Delete(name)
		return 0, nil, err
	}
	return labels, func(labels label.Set) {
		defer h.held.Delete(name)
		if err := h.write(name, labels); err != nil {
			log.Print("cell: a home stays fully labelled: ", err)
		}
	}, nil
}

func (h *homes) read(name string) (labels label.Set) {
	text, err := os.ReadFile(filepath.Join(h.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return 0
	}
	if _, err := fmt.Sscanf(string(text), homeFormat, &labels); err != nil {
		return label.All
	}
	return labels
}

func (h *homes) write(name string, labels label.Set) error {
	if labels == 0 { // a clean home, or none, needs no file
		return os.Remove(filepath.Join(h.dir, name))
	}
	return durable.WriteFile(filepath.Join(h.dir, name), fmt.Appendf(nil, homeFormat, uint64(labels)))
}
