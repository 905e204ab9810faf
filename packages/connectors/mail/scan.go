package mail

import (
	"fmt"
	"time"

	"github.com/emersion/go-imap/v2"
)

const (
	window = 1000 // UIDs: the first range that is searched, and the unit of the others
	// patientScan is how many times longer a search may scan if the agent has asked it to go on,
	// or if it is of headers alone, which a server caches once it has read them.
	patientScan = 50
)

// A pace sizes the ranges of a search. A server without an index reads all of
// a range; one with an index takes as long for any, and so never uses up the time.
type pace struct {
	left  time.Duration // for scanning
	fixed time.Duration // what the first range took, which counts as the cost of asking at all
	width uint64        // of the next range; 0 if there is no time for one
}

// took notes the server's time for a range.
func (p *pace) took(d time.Duration) {
	limit := 8 * p.width
	if p.fixed == 0 {
		p.fixed, limit = d, 3*window
	}
	scan := max(d-p.fixed, 1)
	p.left -= scan
	fits := float64(p.width) * float64(max(p.left, 0)) / float64(scan)
	p.width = uint64(min(fits, float64(limit))) / window * window
}

// newest searches ever older ranges of the UIDs under below, or all if that is 0, for as long as more wants.
// If time runs out, it returns the lowest UID that it has searched, and else 0. Only the server's
// scan is timed: reading what it found takes longer if a hidden code matched, which must not show.
func (c *session) newest(criteria imap.SearchCriteria, below imap.UID, scan time.Duration, more func([]imap.UID) (bool, error)) (imap.UID, error) {
	for p := (pace{left: scan, width: window}); below != 1; {
		if p.width == 0 {
			return below, nil
		}
		from := imap.UID(1)
		if uint64(below) > p.width {
			from = below - imap.UID(p.width)
		}
		criteria.UID = []imap.UIDSet{{{Start: from, Stop: max(below, 1) - 1}}}
		start := time.Now()
		uids, err := c.find(&criteria)
		if err != nil {
			return 0, err
		}
		p.took(time.Since(start))
		if wanted, err := more(uids); !wanted || err != nil {
			return 0, err
		}
		below = from
	}
	return 0, nil
}

// unsearched tells the agent of the messages under a UID, if there are any.
func (c *session) unsearched(below imap.UID) (string, error) {
	if below == 0 {
		return "", nil
	}
	older, err := c.find(&imap.SearchCriteria{UID: []imap.UIDSet{{{Start: 1, Stop: below - 1}}}})
	if err != nil || len(older) == 0 {
		return "", err
	}
	next, err := c.Fetch(imap.UIDSetNum(older[0]), &imap.FetchOptions{InternalDate: true}).Collect()
	reached := ""
	if len(next) > 0 {
		reached = ", which arrived up to " + next[0].InternalDate.Format(time.DateOnly)
	}
	from := c.at
	from.UID = below
	return fmt.Sprintf("INCOMPLETE: this server searches slowly, and %d older messages%s, were not searched. To search those, repeat this with `after` %s\n", len(older), reached, from), err
}
