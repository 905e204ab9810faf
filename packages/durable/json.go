package durable

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// ErrDamaged says that a file is not the JSON that was written.
var ErrDamaged = errors.New("the file is damaged")

// ReadJSON fills v from a file whose "version" is at most newest. A missing file leaves v as it is.
func ReadJSON(path string, newest int, v any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var head struct{ Version int }
	if json.Unmarshal(data, &head) == nil && head.Version > newest {
		return fmt.Errorf("%s was written by a newer Bailey: boot that release", path)
	}
	if json.Unmarshal(data, v) != nil {
		return fmt.Errorf("%s: %w", path, ErrDamaged)
	}
	return nil
}

// WriteJSON is WriteFile for a value.
func WriteJSON(path string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return WriteFile(path, data)
}
