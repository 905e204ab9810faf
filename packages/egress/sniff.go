package egress

import (
	"bufio"
	"strings"
	"time"
)

// A protocol is what a job speaks on a connection.
type protocol int

const (
	speaksOther protocol = iota
	speaksTLS
	speaksHTTP1
	speaksHTTP2
)

// sniff tells the protocol from the first bytes, and leaves them unread.
func sniff(p *peer) protocol {
	_ = p.SetReadDeadline(time.Now().Add(pauseTime)) // a closed connection fails the next read
	defer func() { _ = p.SetReadDeadline(time.Time{}) }()
	return recognize(p.in)
}

// A firstLine watches the start of a raw connection for HTTP that sniff did
// not recognise. Servers forgive blank lines and delays that sniff does not,
// and such a request would be decided as no request at all.
type firstLine struct {
	started, over bool
	matched       int
}

// isHTTP reports whether the first line, continued by p, names a version of HTTP.
func (l *firstLine) isHTTP(p []byte) bool {
	const marker = "http/"
	for i := 0; i < len(p) && !l.over; i++ {
		switch p[i] | 0x20 {
		case marker[l.matched]:
			l.matched++
		case marker[0]:
			l.matched = 1
		default:
			l.matched = 0
		}
		if l.matched == len(marker) {
			l.over = true
			return true
		}
		l.over = l.started && p[i] == '\n'
		l.started = l.started || p[i] > ' '
	}
	return false
}

const longestMethod = 24

func recognize(in *bufio.Reader) protocol {
	// at reports whether text is at offset, and waits for no byte after one that differs.
	at := func(offset int, text string) bool {
		for n := 1; n <= len(text); n++ {
			if seen, err := in.Peek(offset + n); err != nil || !strings.HasPrefix(text, string(seen[offset:])) {
				return false
			}
		}
		return true
	}
	switch {
	case at(0, "\x16"):
		return speaksTLS
	case at(0, "PRI * HTTP/2"):
		return speaksHTTP2
	case at(0, "CONNECT "), at(0, "OPTIONS *"):
		return speaksHTTP1
	}
	for n := range longestMethod {
		if n > 0 && (at(n, " /") || at(n, " http://") || at(n, " https://")) {
			return speaksHTTP1
		}
		if seen, err := in.Peek(n + 1); err != nil || seen[n] != '-' && (seen[n]|0x20 < 'a' || seen[n]|0x20 > 'z') {
			break
		}
	}
	return speaksOther
}
