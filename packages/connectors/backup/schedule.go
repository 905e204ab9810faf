package backup

import (
	"context"
	"errors"
	"log"
	"time"

	"bailey/packages/api"
	"bailey/packages/backup/rota"
	"bailey/packages/backup/s3"
)

const (
	lookEvery  = time.Minute
	retryAfter = 15 * time.Minute
	tolerated  = 1 // failures in a row that the owner does not hear of

	trouble = "no new backup reaches it, so the old ones stay, with whatever you have had forgotten since. `bailey backup status` says why"
)

// A plan is the schedule of one bucket.
type plan struct {
	*bucket
	rota     rota.Rota
	failures int
	status   api.BucketStatus // guarded by service.mu
}

// current returns a plan for each bucket that is connected now.
func (s *service) current(ctx context.Context) (list []*plan, err error) {
	buckets, err := s.book.All(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	plans := map[*bucket]*plan{}
	for _, b := range buckets {
		if plans[b] = s.plans[b]; plans[b] == nil {
			folder, err := s3.Open(s.book.Web, b.Setting, b.Password)
			if err != nil {
				return nil, err
			}
			plans[b] = &plan{
				bucket: b, status: api.BucketStatus{Name: b.Name, Bucket: b.Setting, Kept: []api.KeptBackup{}, Working: true},
				rota: rota.Rota{Shelf: folder, Appliance: s.book.Services, Series: s.series, Hours: b.Setting.Hours, Keep: b.Setting.Keep},
			}
		}
		list = append(list, plans[b])
	}
	s.plans = plans
	return list, nil
}

func (s *service) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *service) run(life context.Context) {
	for life.Err() == nil {
		wait := lookEvery
		if err := s.round(life, false); err != nil {
			log.Print(err)
			wait = retryAfter
		}
		select {
		case <-life.Done():
		case <-s.wake:
		case <-time.After(wait):
		}
	}
}

func (s *service) round(ctx context.Context, force bool) error {
	s.turning.Lock()
	defer s.turning.Unlock()
	plans, err := s.current(ctx)
	for _, p := range plans {
		err = errors.Join(err, s.turn(ctx, p, force))
	}
	return err
}

func (s *service) turn(ctx context.Context, p *plan, force bool) error {
	s.mu.Lock()
	p.status.Working = true
	s.mu.Unlock()
	_, err := p.rota.Turn(ctx, time.Now(), force)
	err = p.HideError(err)
	s.mu.Lock()
	if p.status.Working, p.status.Kept, p.status.Problem = false, p.rota.Kept(), ""; err != nil {
		p.status.Problem = err.Error()
	}
	s.mu.Unlock()
	if err == nil {
		p.failures = 0
		p.Report(ctx, "")
	} else if p.failures++; p.failures > tolerated {
		p.Report(ctx, trouble)
	}
	return err
}
