package gateway

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

func newLogins(t *testing.T) *logins {
	return must(openLogins(filepath.Join(t.TempDir(), "logins.json"), []byte("owner")))
}

func TestCodesAndTokensExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLogins(t)
		early, late := l.newCode(), l.newCode()
		time.Sleep(codeLife - time.Second)
		token := must(l.redeem(early))
		time.Sleep(time.Second)
		if _, err := l.redeem(late); ipc.Code(err) != api.CodeLogin {
			t.Errorf("an old code: %v", err)
		}
		time.Sleep(time.Until(token.Expires) - time.Second)
		check(l.check(token.Token))
		time.Sleep(time.Second)
		if err := l.check(token.Token); ipc.Code(err) != api.CodeLogin {
			t.Errorf("an old token: %v", err)
		}
	})
}

func TestClockThatStepsBackProlongsNoToken(t *testing.T) {
	issued := time.Now().Add(2 * clockSlack)
	if (ticket{issued, issued.Add(tokenLife)}).valid() {
		t.Error("a token is valid two days before it was issued")
	}
}

func TestGuessesAreRateLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLogins(t)
		exhaust := func(code string) {
			for range maxGuesses {
				_, _ = l.redeem("guess")
			}
			if _, err := l.redeem(code); ipc.Code(err) != codeTooMany {
				t.Errorf("after %d guesses: %v", maxGuesses, err)
			}
		}
		code := l.newCode()
		exhaust(code)
		time.Sleep(time.Minute + time.Second)
		must(l.redeem(code))
		exhaust("guess")
		must(l.redeem(l.newCode()))
	})
}

func TestOldestLoginMakesRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLogins(t)
		var tokens []string
		for range maxTickets + 1 {
			tokens = append(tokens, must(l.redeem(l.newCode())).Token)
			time.Sleep(time.Second)
		}
		if l.check(tokens[0]) == nil || l.check(tokens[1]) != nil || len(l.tokens) != maxTickets {
			t.Errorf("%d tokens are held, or the wrong one ended", len(l.tokens))
		}
	})
}

func TestNewerLoginsAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "logins.json")
	check(os.WriteFile(path, []byte(`{"version":2,"tokens":[]}`), 0o600))
	if _, err := openLogins(path, nil); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Error(err)
	}
}
