package gateway

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"maps"
	"sync"
	"time"
)

var base64url = base64.RawURLEncoding

// stamps are short-lived secrets, each for one purpose: challenges, set-up keys
// and file links. Making one stores nothing, so a stranger who asks for many
// pushes out none of the owner's. A restart ends them all.
type stamps struct {
	key   string
	start time.Time // ends count from here, so the wall clock has no say

	mu    sync.Mutex
	spent map[string]time.Duration
}

// A stamp is its end, a nonce, and the MAC of those and its purpose.
const stampHead = 8 + 16

func newStamps() *stamps {
	return &stamps{key: rand.Text(), start: time.Now(), spent: map[string]time.Duration{}}
}

func (s *stamps) sign(head []byte, purpose []string) []byte {
	h := hmac.New(sha256.New, []byte(s.key))
	fmt.Fprintf(h, "%x %q", head, purpose)
	return h.Sum(head[:stampHead:stampHead])
}

func (s *stamps) make(life time.Duration, purpose ...string) []byte {
	head := make([]byte, stampHead)
	binary.BigEndian.PutUint64(head, uint64(time.Since(s.start)+life))
	rand.Read(head[8:])
	return s.sign(head, purpose)
}

// left returns how long a stamp in base64url is still good for that purpose, or at most 0.
func (s *stamps) left(text string, purpose ...string) time.Duration {
	stamp, err := base64url.DecodeString(text)
	if err != nil || len(stamp) < stampHead || !hmac.Equal([]byte(text), base64url.AppendEncode(nil, s.sign(stamp[:stampHead], purpose))) {
		return 0
	}
	return time.Duration(binary.BigEndian.Uint64(stamp)) - time.Since(s.start)
}

// spend reports whether a stamp is good, and is so only once.
func (s *stamps) spend(text string, purpose ...string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Since(s.start)
	maps.DeleteFunc(s.spent, func(_ string, end time.Duration) bool { return end < now })
	left := s.left(text, purpose...)
	if _, again := s.spent[text]; again || left <= 0 {
		return false
	}
	s.spent[text] = time.Since(s.start) + left
	return true
}
