package account

import (
	"encoding/base64"
	"errors"
	"net/url"
	"strings"
	"testing"

	"bailey/packages/api"
	"bailey/packages/connectors/account/accounttest"
	"bailey/packages/machine"
)

func TestSettingOfANewerBaileyIsRefused(t *testing.T) {
	vault := accounttest.Vault(t, machine.Model)
	if _, err := api.SealedPut.Do(t.Context(), vault, api.Sealed{Name: sealedName, Data: []byte(`{"version":2,"value":"x"}`)}); err != nil {
		t.Fatal(err)
	}
	if got, err := (&Setting[string]{Vault: vault}).Get(t.Context()); got != nil || err == nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestHideKnowsEncodings(t *testing.T) {
	const key = "a+b/c&d=0123456789"
	for _, echo := range []string{key, url.QueryEscape(key), `a+b\/c&d=0123456789`, `a+b/c\u0026d=0123456789`, base64.StdEncoding.EncodeToString([]byte(key))} {
		if got := Key(key).HideError(errors.New("bad\n" + echo + "!")).Error(); got != "bad [key]!" {
			t.Errorf("%s became %q", echo, got)
		}
	}
	if got := Key("ollama").Hide("Run ollama."); got != "Run ollama." {
		t.Errorf("a filler key garbled the text: %q", got)
	}
}

func FuzzHider(f *testing.F) {
	const key = "sk-sk-sk-1/sk"
	for size := range uint8(len(key) + 2) {
		f.Add("sk-"+key+key+" sk-1 "+url.QueryEscape(key)+" sk-sk", size)
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		h, got := Hider{Key: key}, ""
		for rest := text; rest != ""; {
			n := min(int(size)+1, len(rest))
			got, rest = got+h.Next(rest[:n]), rest[n:]
		}
		if got += h.Rest(); strings.Contains(got, key) || Key(key).Hide(text) == text && got != text {
			t.Errorf("%q in pieces of %d became %q", text, size+1, got)
		}
	})
}
