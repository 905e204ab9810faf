// Package model is the connector to the owner's language model. It holds the
// provider's key, writes the provider's requests from typed ones, and counts
// tokens against a daily cap.
package model

import (
	"context"
	"net/http"
	"path/filepath"
	"time"

	"bailey/packages/api"
	"bailey/packages/connectors/account"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

type service struct {
	network http.RoundTripper // used without an http.Client, so the key follows no redirect
	setting account.Setting[provider]
	meter   *meter
	lane    *lane

	patience time.Duration // for a silent server; a small computer reads a long prompt for minutes
	backoff  time.Duration // before the first new try, if the server names no time
}

// New returns the connector. It keeps its setting in vault and its counts in dir.
func New(vault *ipc.Client, network http.RoundTripper, dir string) (http.Handler, error) {
	s, err := open(vault, network, dir)
	if err != nil {
		return nil, err
	}
	return s.routes(), nil
}

func open(vault *ipc.Client, network http.RoundTripper, dir string) (*service, error) {
	m, err := openMeter(filepath.Join(dir, "tokens.json"))
	if err != nil {
		return nil, err
	}
	return &service{
		network: network, setting: account.Setting[provider]{Vault: vault}, meter: m,
		lane:     &lane{rest: 2 * time.Second, changed: make(chan struct{})},
		patience: 10 * time.Minute, backoff: time.Second,
	}, nil
}

func (s *service) routes() *ipc.Mux {
	mux := ipc.NewMux()
	api.ModelChat.Handle(mux, s.chat, machine.Sentinel)
	api.ModelBackground.Handle(mux, s.background, machine.Sentinel)
	api.ModelShare.Handle(mux, s.meter.setShare, machine.Sentinel)
	api.ModelEmbed.Handle(mux, s.embed, machine.Sentinel)
	api.Transcribe.Handle(mux, s.transcribe, machine.Sentinel)
	api.ModelGet.Handle(mux, s.get, machine.Sentinel)
	api.ModelSet.Handle(mux, s.set, machine.Sentinel)
	api.ModelUsage.Handle(mux, s.meter.usage, machine.Sentinel)
	api.ModelCap.Handle(mux, s.meter.setCap, machine.Sentinel)
	return mux
}

func (s *service) provider(ctx context.Context) (*provider, error) {
	p, err := s.setting.Get(ctx)
	if p == nil && err == nil {
		err = ipc.Errorf(api.CodeNoModel, "no model is set: choose one in the app, or run `bailey model` to see how")
	}
	return p, err
}

func (s *service) get(ctx context.Context, _ ipc.None) (api.Model, error) {
	p, err := s.provider(ctx)
	if err != nil {
		return api.Model{}, err
	}
	return p.Model, nil
}
