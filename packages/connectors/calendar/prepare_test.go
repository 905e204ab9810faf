package calendar

import (
	"testing"
	"time"

	"bailey/packages/ics"
)

func TestNoSecondsLeaveThatTheCardOmits(t *testing.T) {
	start, end, err := times("2027-03-01T14:30:37", "2027-03-01T15:00:59", time.UTC, ics.Event{})
	if err != nil || start.In(time.UTC).Second() != 0 || end.In(time.UTC).Second() != 0 {
		t.Errorf("%v to %v: %v", start, end, err)
	}
}
