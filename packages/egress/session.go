package egress

import (
	"context"

	"bailey/packages/job"
	"bailey/packages/label"
)

// Serve carries one job's traffic until ctx ends. It is the callback of job.Feed.
func (p *Proxy) Serve(ctx context.Context, _ job.Info, _ label.Entry, _ job.Network) { <-ctx.Done() }
