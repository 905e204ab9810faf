package credentials

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"filippo.io/age"

	"bailey/packages/durable"
)

const version = 1

// An envelope is what a file holds, inside age.
type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// read decrypts a file into v. A missing file leaves v as it is.
func (s *Store) read(name string, v any) error {
	sealed, err := os.ReadFile(filepath.Join(s.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	e, err := s.decrypt(sealed)
	switch {
	case err != nil:
		return fmt.Errorf("the vault's file %s is damaged: %w", name, err)
	case e.Version != version:
		return fmt.Errorf("the vault's file %s has version %d, and this release reads %d: update Bailey", name, e.Version, version)
	}
	return json.Unmarshal(e.Data, v)
}

func (s *Store) decrypt(sealed []byte) (e envelope[json.RawMessage], err error) {
	r, err := age.Decrypt(bytes.NewReader(sealed), s.id)
	if err != nil {
		return e, err
	}
	plain, err := io.ReadAll(r)
	if err != nil {
		return e, err
	}
	err = json.Unmarshal(plain, &e)
	return e, err
}

// write replaces a file at once and durably.
func (s *Store) write(name string, v any) error {
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, s.id.Recipient())
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(w).Encode(envelope[any]{version, v}), w.Close()); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(s.dir, name), sealed.Bytes())
}
