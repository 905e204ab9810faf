package account

import (
	"sync"
	"time"
)

// More than streakSize changes within streakTime are a bulk change.
const (
	streakSize = 10
	streakTime = time.Hour
)

// A streak is when the latest changes were asked for, oldest first.
type streak struct {
	mu    sync.Mutex
	times [streakSize]time.Time
}

// InBulk counts a change to something that the account holds, and reports
// whether it is part of a bulk change that is made one piece at a time. No grant
// covers that. Call it while preparing, so that changes side by side count too.
func (a *Account[T]) InBulk() bool { return a.changes.add(time.Now()) }

func (s *streak) add(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	oldest := s.times[0]
	copy(s.times[:], s.times[1:])
	s.times[streakSize-1] = now
	return now.Sub(oldest) < streakTime
}
