package job

import (
	"context"
	"io"
	"os"
	"sync"

	"bailey/packages/label"
)

// Run runs a job to its end and returns how it ended and what it had read.
// Whoever reads its output takes those labels. A nil stdin is empty. The two
// writers are called from two goroutines; one that fails kills the job.
func Run(ctx context.Context, spec Spec, stdin io.Reader, stdout, stderr io.Writer) (Exit, label.Set, error) {
	var theirs, ours [3]*os.File
	for i := range theirs {
		r, w, err := os.Pipe()
		if err != nil {
			return Exit{}, label.All, err
		}
		defer r.Close()
		defer w.Close()
		if ours[i], theirs[i] = r, w; i == 0 {
			ours[i], theirs[i] = w, r
		}
	}
	j, err := Start(ctx, spec, theirs[:]...)
	if err != nil {
		return Exit{}, label.All, err
	}
	defer j.Close()
	for _, f := range theirs {
		f.Close()
	}
	go func() {
		defer ours[0].Close()
		if stdin != nil {
			_, _ = io.Copy(ours[0], stdin) // a job need not read its input
		}
	}()
	var copying sync.WaitGroup
	for i, w := range []io.Writer{stdout, stderr} {
		copying.Go(func() {
			if _, err := io.Copy(w, ours[i+1]); err != nil {
				j.Kill()
			}
		})
	}
	copying.Wait()
	exit := j.Wait()
	return exit, j.Labels(), nil
}
