// Package watch runs a schedule's Starlark script. A script can read the web
// and print. It has no input and keeps nothing, so each run depends only on the
// text that the owner approved and on what the web answers.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

	"go.starlark.net/lib/json"
	"go.starlark.net/lib/math"
	"go.starlark.net/lib/time"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"bailey/packages/clip"
	"bailey/packages/page"
)

const (
	maxSteps   = 20_000_000
	maxFetches = 50
)

type web struct {
	ctx     context.Context
	client  *http.Client
	fetches int
}

func (w *web) names() starlark.StringDict {
	return starlark.StringDict{
		"json": json.Module, "math": math.Module, "time": time.Module,
		"fetch": starlark.NewBuiltin("fetch", w.fetch), "page": starlark.NewBuiltin("page", w.page), "findall": starlark.NewBuiltin("findall", findAll),
	}
}

func compile(script io.Reader) (*starlark.Program, error) {
	options := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true}
	_, program, err := starlark.SourceProgramOptions(options, "script", script, new(web).names().Has)
	if err == nil && program.NumLoads() > 0 {
		err = errors.New("a script cannot load anything")
	}
	if err != nil {
		return nil, fmt.Errorf("%w. Starlark is Python without import, try, class or f-strings; json, math, time, fetch, page and findall are there already", err)
	}
	return program, nil
}

// Check says what keeps a script from compiling. It runs none of it.
func Check(script io.Reader) error {
	_, err := compile(script)
	return err
}

// Run runs a script, and writes what it prints.
func Run(ctx context.Context, script io.Reader, out io.Writer, client *http.Client) error {
	program, err := compile(script)
	if err != nil {
		return err
	}
	thread := &starlark.Thread{Print: func(_ *starlark.Thread, line string) { fmt.Fprintln(out, line) }}
	thread.SetMaxExecutionSteps(maxSteps)
	_, err = program.Init(thread, (&web{ctx: ctx, client: client}).names())
	if failure, ok := errors.AsType[*starlark.EvalError](err); ok && len(failure.CallStack) > 0 {
		return fmt.Errorf("line %d: %w", failure.CallStack[0].Pos.Line, err)
	}
	return err
}

func (w *web) count() error {
	if w.fetches++; w.fetches > maxFetches {
		return fmt.Errorf("a run may read %d addresses", maxFetches)
	}
	return nil
}

// fetch fails on an error's status, so that a broken watch is not taken for a quiet one.
func (w *web) fetch(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	url, headers := "", new(starlark.Dict)
	if err := errors.Join(starlark.UnpackArgs(b.Name(), args, named, "url", &url, "headers?", &headers), w.count()); err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(w.ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Bailey)")
	for key, value := range headers.Entries() {
		name, isName := starlark.AsString(key)
		text, isText := starlark.AsString(value)
		if !isName || !isText {
			return nil, errors.New("the names and values of headers must be strings")
		}
		req.Header.Set(name, text)
	}
	resp, err := w.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, page.MaxBytes+1))
	switch {
	case resp.StatusCode >= http.StatusBadRequest:
		return nil, fmt.Errorf("%s: %s", resp.Status, clip.Line(string(body), 300))
	case len(body) > page.MaxBytes:
		return nil, fmt.Errorf("the reply is over %d MiB", page.MaxBytes>>20)
	}
	return starlark.String(body), err
}

func (w *web) page(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var url string
	if err := errors.Join(starlark.UnpackArgs(b.Name(), args, named, "url", &url), w.count()); err != nil {
		return nil, err
	}
	p, err := page.Read(w.ctx, w.client, url)
	return starlark.String(p.Markdown), err
}

// findAll is Python's re.findall: each match, or its group, or a tuple of its groups.
func findAll(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	var pattern, text string
	if err := starlark.UnpackArgs(b.Name(), args, named, "pattern", &pattern, "text", &text); err != nil {
		return nil, err
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	var found []starlark.Value
	for _, match := range re.FindAllStringSubmatch(text, -1) {
		if len(match) <= 2 {
			found = append(found, starlark.String(match[len(match)-1]))
			continue
		}
		var groups starlark.Tuple
		for _, group := range match[1:] {
			groups = append(groups, starlark.String(group))
		}
		found = append(found, groups)
	}
	return starlark.NewList(found), nil
}
