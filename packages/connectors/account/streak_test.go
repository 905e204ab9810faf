package account

import (
	"testing"
	"time"
)

func TestManySingleChangesAreBulkForAnHour(t *testing.T) {
	var s streak
	now := time.Now()
	for i := range streakSize + 2 {
		if bulk := s.add(now); bulk != (i >= streakSize) {
			t.Errorf("change %d: bulk is %t", i+1, bulk)
		}
	}
	if s.add(now.Add(streakTime)) {
		t.Error("it is still bulk an hour later")
	}
}
