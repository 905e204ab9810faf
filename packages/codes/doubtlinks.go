package codes

import (
	"slices"
	"strings"
)

var (
	ordinaryPath = pattern(`(^|[^a-z])(track(ing)?|orders?|invoices?|receipts?|pay|bills?|tickets?|bookings?|docs?|documents?|drive|files?|sheets?|share[ds]?|photos?|albums?|videos?|watch|youtu|maps?|meet(ing)?|zoom|teams|calendar|events?|news(letter)?|articles?|blog|posts?|story|wiki|products?|items?|dp|listings?|jobs?|forms?|surveys?|reviews?|commit|pull|issues?|runs?|builds?|status|playlist|episodes?|recipes?|pdf|jpe?g|png)([^a-z]|$)|([a-z]{3,}-){2}[a-z]{3}`)
	randomPiece  = pattern(`[A-Za-z]\d+[A-Za-z]|\d[A-Za-z]+\d|[a-z][A-Z]+[a-z]+[A-Z]|\w{20}`)
)

// unexplainedLink reports whether a short message has a link with an opaque
// token, and neither its address, its label nor the subject says where it leads.
func (t *text) unexplainedLink(l span, m message) bool {
	address, path := t.target(l)
	label := t.label(l)
	if !m.short || longestOpaque(path) < 8 || !randomPiece().MatchString(path) || asidePath().MatchString(strings.ToLower(path)) {
		return false
	}
	if m.subject&plainly != 0 || m.all&(secret|entry) != 0 && m.all&guard != 0 && m.subject&topic == 0 {
		return label&aside == 0 || m.links == 1
	}
	words := strings.FieldsFunc(address, func(r rune) bool { return strings.ContainsRune("/?&=#", r) })
	readable := strings.ToLower(strings.Join(slices.DeleteFunc(words, randomPiece().MatchString), "/"))
	if m.links > fewLinks || t.asks(l) || longestOpaque(path) < 10 || label&aside != 0 || ordinaryPath().MatchString(readable) {
		return false
	}
	return (m.subject|label|t.near(l, 120, 0))&topic == 0 || m.all&hush != 0
}
