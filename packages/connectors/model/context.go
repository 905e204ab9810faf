package model

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"
)

// A listed model has its context size under a name that depends on the server.
type listed struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	Anthropic  int    `json:"max_input_tokens"`
	VLLM       int    `json:"max_model_len"`
	OpenRouter int    `json:"context_length"` // and Ollama
	Groq       int    `json:"context_window"`
	Mistral    int    `json:"max_context_length"`
}

// A description is any of the pages on which a server describes its models.
type description struct {
	listed
	Data     []listed `json:"data"`
	Running  []listed `json:"models"` // Ollama
	Settings struct {
		Context int `json:"n_ctx"`
	} `json:"default_generation_settings"` // llama.cpp
}

func (d *description) context(name string) int {
	for _, m := range append(append(d.Data, d.Running...), d.listed) {
		size := cmp.Or(m.Anthropic, m.VLLM, m.OpenRouter, m.Groq, m.Mistral)
		if id := cmp.Or(m.ID, m.Name); size != 0 && (id == name || id == name+":latest" || m == d.listed) {
			return size
		}
	}
	return d.Settings.Context
}

// askContext returns the context size with which the server runs the model, or 0.
func (s *service) askContext(ctx context.Context, p *provider) int {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	root := strings.TrimSuffix(p.URL, "/v1")
	pages := []string{p.URL + "/models", root + "/props?model=" + url.QueryEscape(p.Name), root + "/api/ps"}
	if p.API == "anthropic" {
		pages[0] += "/" + url.PathEscape(p.Name)
	}
	for _, page := range pages {
		var d description
		if s.fetch(ctx, p, page, nil, &d) != nil {
			continue // no server has all of them
		}
		if size := d.context(p.Name); size > 0 {
			return min(max(size, minContext), maxContext)
		}
	}
	return 0
}
