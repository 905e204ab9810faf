package account

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestAnEchoedLoginHoldsNoKey(t *testing.T) {
	const key = "correct-horse-battery"
	for _, user := range []string{"a", "an", "ann"} {
		for _, login := range []string{"\x00" + user + "\x00" + key, user + ":" + key + "x", "user=" + user + "\x01auth=Bearer " + key + "\x01\x01"} {
			if got := Key(key).Hide("500 what is " + base64.StdEncoding.EncodeToString([]byte(login))); !strings.Contains(got, hidden) {
				t.Errorf("%q comes back as %q", login, got)
			}
		}
	}
}
