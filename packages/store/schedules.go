package store

import (
	"context"
	"time"

	"bailey/packages/store/schedules"
)

// openSchedules comes before the turns, which it is given once they exist.
func (s *Store) openSchedules(ctx context.Context) (err error) {
	s.schedules, err = schedules.New(ctx, schedules.Config{
		DB: s.DB, Cell: s.Cell, Services: s.Services, Errand: s.errands.Standing, Gate: s.memory.Gated,
		Now: func() time.Time { return time.Now().In(s.zone.Load()) },
	})
	return err
}
