package store

import (
	"context"

	"bailey/packages/backup/restored"
)

// afterRestore drops the work that was under way or due when the backup was made.
// The machine that made it went on, and may have done it. Sentinel starts paused,
// so no turn gets a word from the model before it is stopped.
func (s *Store) afterRestore(ctx context.Context) error {
	if s.StateDir == "" {
		return nil
	}
	return restored.Settle(s.StateDir, func(string) error {
		resume, err := s.turns.Hold(ctx)
		if err != nil {
			return err
		}
		resume()
		return s.schedules.SkipPast(ctx)
	})
}
