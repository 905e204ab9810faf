package egress

import "time"

// Limits of one job, unless they say otherwise.
const (
	maxConns    = 2048 // of all jobs
	maxJobConns = 256
	maxRequests = 256 // under way
	maxIdle     = 64  // connections kept to servers
	maxNames    = 4096
	maxLeaves   = 256

	maxHead      = 48 << 10  // of a request, so that a card shows all of it
	maxReplyHead = 256 << 10 // browsers take as much
	maxParsed    = 1 << 20   // a body that is searched for fields, or checked to be git's
	maxSpooled   = 2 << 30   // bodies that wait at cards, of all jobs

	dialTime  = 30 * time.Second // lookup, connection and handshake
	idleTime  = 90 * time.Second // before a kept connection counts as dead
	pauseTime = 2 * time.Second  // a body of unknown length that stops this long is a stream
)

// A limit counts things in use.
type limit chan struct{}

// take reports whether there was room, after waiting a moment for it.
func (l limit) take() bool {
	select {
	case l <- struct{}{}:
		return true
	default:
	}
	select {
	case l <- struct{}{}:
		return true
	case <-time.After(250 * time.Millisecond):
		return false
	}
}

func (l limit) give() { <-l }
