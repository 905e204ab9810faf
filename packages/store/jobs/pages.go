package jobs

import (
	"context"
	"errors"
	"strings"

	"bailey/packages/job"
	"bailey/packages/label"
)

// Digest has a clean job read pages, and returns a line for each: a digest of its
// text, or nothing if it cannot be read. The addresses must be public words. No model is asked.
func (c Cell) Digest(ctx context.Context, origin job.Origin, pages []string) (string, error) {
	origin.Kind, origin.Title = job.Errand, "See whether these pages have changed: "+strings.Join(pages, " ")
	digest := NewOutput(1024)
	exit, _, err := c.Run(ctx, job.Spec{Origin: origin, Args: []string{Agent, "digest"}, Labels: label.Untrusted}, strings.NewReader(strings.Join(pages, "\n")), digest, NewOutput(0))
	if err == nil && (exit.Code != 0 || exit.Reason != "") {
		err = errors.New("the pages could not be read")
	}
	return digest.String(), err
}
