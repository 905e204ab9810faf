package sentinel

import (
	"errors"

	"bailey/packages/action"
)

// afterRestore ends every card and answer, and the grants of tasks: each may have
// been used since the backup. It pauses, because a grant may have been revoked
// since, and money spent that the ledger does not show.
func (s *Sentinel) afterRestore(string) error {
	const why = "Bailey was restored from a backup"
	s.mu.Lock()
	_, err := s.endGrants(bySentinel, why, func(g *grant) bool { return g.Task != "" })
	err = errors.Join(err, s.dropCards(why, func(*card) bool { return true }))
	s.mu.Unlock()
	return errors.Join(err, s.change("restore from a backup, and pause", action.Target{}, "", func(set *settings) { set.Paused = true }))
}
