package gateway

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"sync"
	"time"

	"bailey/packages/api"
	"bailey/packages/durable"
	"bailey/packages/ipc"
)

const (
	codeLife      = 10 * time.Minute
	tokenLife     = 30 * 24 * time.Hour
	maxGuesses    = 10 // wrong codes a minute
	maxTickets    = 64 // of each kind; past that the oldest ends
	loginsVersion = 1

	codeTooMany = "too-many"
)

// A ticket is when a code or a token was issued and when it ends. It is not
// valid before it was issued, so a clock that steps far back prolongs nothing.
type ticket struct {
	Issued  time.Time `json:"issued"`
	Expires time.Time `json:"expires"`
}

// clockSlack allows for a clock that is corrected after the boot.
const clockSlack = 24 * time.Hour

func (t ticket) valid() bool {
	now := time.Now()
	return now.Before(t.Expires) && now.After(t.Issued.Add(-clockSlack))
}

// tickets are held by the hash of their secret.
type tickets map[string]ticket

// logins are the browsers' codes and tokens.
type logins struct {
	path  string
	owner []byte // keys the hashes, so that a new owner key ends every login

	mu       sync.Mutex // guards the rest
	codes    tickets
	tokens   tickets // as in the file
	guesses  int
	guessing time.Time // when guesses began to count
}

type loginsFile struct {
	Version int     `json:"version"`
	Tokens  tickets `json:"tokens"`
}

func openLogins(path string, owner []byte) (*logins, error) {
	l := &logins{path: path, owner: owner, codes: tickets{}, tokens: tickets{}}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	} else if err != nil {
		return nil, err
	}
	var file loginsFile
	_ = json.Unmarshal(data, &file) // if it is damaged, browsers log in again
	if file.Version > loginsVersion {
		return nil, fmt.Errorf("%s was written by a newer Bailey: boot that release", path)
	}
	maps.Copy(l.tokens, file.Tokens)
	return l, nil
}

// newCode also forgets wrong guesses, so that old ones do not keep the owner out.
func (l *logins) newCode() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.guesses = 0
	code, _ := l.issue(l.codes, codeLife)
	return code
}

func (l *logins) redeem(code string) (api.LoginToken, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.guessing) > time.Minute {
		l.guesses, l.guessing = 0, time.Now()
	}
	if l.guesses >= maxGuesses {
		return api.LoginToken{}, ipc.Errorf(codeTooMany, "there were too many wrong logins: run `bailey open` for a new link")
	}
	if !l.codes[l.hash(code)].valid() {
		l.guesses++
		return api.LoginToken{}, ipc.Errorf(api.CodeLogin, "this link has been used or is too old: run `bailey open` for a new one")
	}
	delete(l.codes, l.hash(code))
	tokens := maps.Clone(l.tokens)
	token, t := l.issue(tokens, tokenLife)
	return api.LoginToken{Token: token, Expires: t.Expires}, l.save(tokens)
}

func (l *logins) check(token string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.tokens[l.hash(token)].valid() {
		return ipc.Errorf(api.CodeLogin, "you are not logged in: run `bailey open`")
	}
	return nil
}

func (l *logins) end(token string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.tokens, l.hash(token))
	return l.save(l.tokens)
}

func (l *logins) endAll() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.codes)
	clear(l.tokens)
	return l.save(l.tokens)
}

// issue adds a new secret to held, and makes room for it.
func (l *logins) issue(held tickets, life time.Duration) (string, ticket) {
	maps.DeleteFunc(held, func(_ string, t ticket) bool { return !t.valid() })
	if len(held) >= maxTickets {
		oldest := ""
		for hash, t := range held {
			if oldest == "" || t.Issued.Before(held[oldest].Issued) {
				oldest = hash
			}
		}
		delete(held, oldest)
	}
	secret, now := rand.Text(), time.Now()
	t := ticket{now, now.Add(life)}
	held[l.hash(secret)] = t
	return secret, t
}

func (l *logins) hash(secret string) string {
	h := hmac.New(sha256.New, l.owner)
	h.Write([]byte(secret))
	return hex.EncodeToString(h.Sum(nil))
}

func (l *logins) save(tokens tickets) error {
	data, err := json.Marshal(loginsFile{loginsVersion, tokens})
	if err != nil {
		return err
	}
	if err := durable.WriteFile(l.path, data); err != nil {
		return err
	}
	l.tokens = tokens
	return nil
}
