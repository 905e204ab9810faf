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
	"bailey/packages/label"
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
	labels   label.Set // its errand's
	mandate  *mandate  // or nil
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

// run runs work, whose results count only if run returns nil.
func (s *session) run(work func(*session) error) error {
	s.stepping.Lock()
	defer s.stepping.Unlock()
	defer time.AfterFunc(patience, s.job.Kill).Stop()
	err := work(s)
	// Neither a page nor an error may bring the errand what its labels do not cover.
	if errors.Is(err, driver.ErrGone) {
		return errEnded
	} else if !s.labels.Has(s.job.Labels()) {
		s.job.Kill()
		return fmt.Errorf("a page used one of the owner's secrets, so %w", errEnded)
	}
	return err
}

func verb(ctx context.Context, b *driver.Browser, in api.BrowserStep) error {
	switch in.Verb {
	case "go":
		return b.Go(ctx, in.URL)
	case "click":
		return b.Click(ctx, in.Ref)
	case "type":
		return b.Type(ctx, in.Ref, in.Text, in.Submit)
	case "select":
		return b.Select(ctx, in.Ref, in.Text)
	case "scroll":
		return b.Scroll(ctx, in.Ref)
	case "wait":
		return b.Wait(ctx, in.Text, waitTime)
	case "read":
		return nil
	}
	return errors.New("the verbs are go, click, type, select, scroll, wait and read")
}
