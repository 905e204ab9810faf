// Package account is what connectors share about an account of the owner's:
// where its setting is kept, what its address may be, and how its key is kept
// out of replies.
package account

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

const (
	sealedName = "setting"
	version    = 1
)

// A Setting keeps a connector's T, key and all, in the vault.
type Setting[T any] struct {
	Vault *ipc.Client
	Name  string // only for a connector's second setting

	mu    sync.Mutex
	value *T // nil until it is read or set
}

type sealed[T any] struct {
	Version int `json:"version"`
	Value   *T  `json:"value"`
}

// Get returns the setting, which the caller must not change, or nil if there is none.
func (s *Setting[T]) Get(ctx context.Context) (*T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.value != nil {
		return s.value, nil
	}
	data, err := api.SealedGet.Do(ctx, s.Vault, sealedName+s.Name)
	if err != nil || len(data) == 0 {
		return nil, err
	}
	var stored sealed[T]
	if json.Unmarshal(data, &stored) != nil || stored.Version != version {
		return nil, errors.New("the setting is damaged, or from a newer Bailey: update, or set it again")
	}
	s.value = stored.Value
	return s.value, nil
}

// Put replaces the setting.
func (s *Setting[T]) Put(ctx context.Context, value *T) error {
	data, err := json.Marshal(sealed[T]{version, value})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.value = nil // after a failure only the vault knows which one it holds
	if _, err := api.SealedPut.Do(ctx, s.Vault, api.Sealed{Name: sealedName + s.Name, Data: data}); err != nil {
		return fmt.Errorf("keep the setting: %w", err)
	}
	s.value = value
	return nil
}

// ParseURL checks a service's address, and drops its trailing slashes. An
// address is shown to the owner and recorded, so it may hold no secret.
func ParseURL(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	switch {
	case err != nil || len(address) > 2048 || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the address must look like https://host/path or http://host:port")
	case u.User != nil || u.RawQuery != "":
		return nil, errors.New("the address may hold no password and no ?query: give a key as the key")
	}
	return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: strings.TrimRight(u.Path, "/")}, nil
}
