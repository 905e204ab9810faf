package browser

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/connectors/browser/driver"
	"bailey/packages/job"
	"bailey/packages/packet"
)

const (
	patience = 3 * time.Minute // with a start or a step, on an emulated machine too
	waitTime = 30 * time.Second
)

// A session is one Chromium, in a sealed job with an empty profile.
type session struct {
	*driver.Browser
	job      *job.Job
	stepping sync.Mutex
}

// start starts a browser that ends with ctx.
func start(ctx context.Context, origin job.Origin) (*session, error) {
	commands, toBrowser, err1 := os.Pipe()
	fromBrowser, replies, err2 := os.Pipe()
	logged, logs, err3 := os.Pipe()
	context.AfterFunc(ctx, func() { packet.CloseAll([]*os.File{toBrowser, fromBrowser, logged}) })
	var j *job.Job
	err := errors.Join(err1, err2, err3)
	if origin.Kind = job.Sealed; err == nil {
		j, err = job.Start(ctx, job.Spec{Origin: origin, Args: append([]string{"browser"}, driver.Flags...)}, commands, logs, logs, commands, replies)
	}
	if packet.CloseAll([]*os.File{commands, replies, logs}); err != nil {
		return nil, fmt.Errorf("%w. The owner can run `bailey connect browser`", err)
	}
	context.AfterFunc(ctx, j.Close)
	said := make(chan string, 1)
	go func() {
		output := &clip.Buffer{Limit: 2000}
		_, _ = io.Copy(output, logged) // until the job ends
		said <- output.String()
	}()
	defer time.AfterFunc(patience, j.Kill).Stop()
	b, err := driver.Attach(ctx, fromBrowser, toBrowser)
	if err != nil {
		j.Kill()
		return nil, fmt.Errorf("the browser did not start (%w; %s):\n%s", err, j.Wait().Reason, <-said)
	}
	return &session{Browser: b, job: j}, nil
}

// step does one verb, and returns the page.
func (s *session) step(ctx context.Context, in api.BrowserStep) (page string, _ error) {
	s.stepping.Lock()
	defer s.stepping.Unlock()
	defer time.AfterFunc(patience, s.job.Kill).Stop()
	err := s.verb(ctx, in)
	if err == nil {
		page, err = s.Snapshot(ctx, in.Part)
	}
	// The errand is clean, so neither a page nor an error may bring it an account's reply.
	if errors.Is(err, driver.ErrGone) {
		return "", errEnded
	} else if !s.job.Labels().Clean() {
		s.job.Kill()
		return "", fmt.Errorf("a page used one of the owner's secrets, so %w", errEnded)
	}
	return page, err
}

func (s *session) verb(ctx context.Context, in api.BrowserStep) error {
	switch in.Verb {
	case "go":
		return s.Go(ctx, in.URL)
	case "click":
		return s.Click(ctx, in.Ref)
	case "type":
		return s.Type(ctx, in.Ref, in.Text, in.Submit)
	case "select":
		return s.Select(ctx, in.Ref, in.Text)
	case "scroll":
		return s.Scroll(ctx, in.Ref)
	case "wait":
		return s.Wait(ctx, in.Text, waitTime)
	case "read":
		return nil
	}
	return errors.New("the verbs are go, click, type, select, scroll, wait and read")
}
