package owner

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"bailey/packages/ipc"
)

func create(t *testing.T, dir string) *Home {
	t.Helper()
	h, err := Create(dir)
	if err != nil {
		t.Error(err)
	}
	return h
}

func TestHomeIsMadeOnceAndIsPrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my home")
	if _, err := Open(dir); !errors.Is(err, ErrNoAppliance) {
		t.Errorf("before it is made: %v", err)
	}
	homes := make([]*Home, 8)
	var wg sync.WaitGroup
	for i := range homes {
		wg.Go(func() { homes[i] = create(t, dir) })
	}
	wg.Wait()
	for _, h := range homes {
		if !bytes.Equal(h.Public(), homes[0].Public()) || bytes.Contains(h.Public(), []byte("SECRET")) {
			t.Errorf("%s and %s", h.Public(), homes[0].Public())
		}
	}
	for _, path := range []string{dir, filepath.Join(dir, stateFile)} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	if _, err := homes[0].LoginURL(t.Context()); ipc.Code(err) != CodeNotRunning {
		t.Errorf("with no address: %v", err)
	}
}

func TestUpdateKeepsAnotherCommandsChange(t *testing.T) {
	dir := t.TempDir()
	first, second := create(t, dir), create(t, dir)
	err := errors.Join(first.Update(func(s *State) { s.TPM = "pinned" }), second.Update(func(s *State) { s.Image = "image" }))
	if h := create(t, dir); err != nil || h.TPM != "pinned" || h.Image != "image" {
		t.Errorf("%+v, %v", h.State, err)
	}
}

func TestUnreadableStateIsNeverReplaced(t *testing.T) {
	for content, want := range map[string]string{
		``:                           "damaged",
		`{"version":1,"identity":""`: "damaged",
		`{"version":3,"identity":7}`: "newer Bailey",
	} {
		path := filepath.Join(t.TempDir(), stateFile)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Create(filepath.Dir(path))
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), want) || string(after) != content {
			t.Errorf("%q: %v, and then %q", content, err, after)
		}
	}
}
