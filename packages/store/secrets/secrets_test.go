package secrets_test

import (
	"strings"
	"testing"

	"bailey/packages/store/secrets"
)

func TestSecretsAreMasked(t *testing.T) {
	for text, want := range map[string]string{
		"card 4242-4242-4242-4242 12 27":                            "card [secret]",
		"Amex 3782 822463 10005.":                                   "Amex [secret].",
		"卡号４２４２４２４２４２４２４２４２":                                        "卡号[secret]",
		"٤٢٤٢ ٤٢٤٢ ٤٢٤٢ ٤٢٤٢":                                       "[secret]",
		"My password for the bank is hunter2 ok":                    "My password for the bank is [secret] ok",
		"my bank password is swordfish":                             "my bank password is [secret]",
		"Passwort: geheim":                                          "Passwort: [secret]",
		"PIN 4711":                                                  "PIN [secret]",
		"我的密码是abc123":                                               "我的密码是[secret]",
		"use sk-" + strings.Repeat("ab", 12):                        "use [secret]",
		"token " + strings.Repeat("aB3", 11):                        "token [secret]",
		"-----BEGIN EC PRIVATE KEY-----\nMHc\n-----END EC KEY-----": "[secret]",
	} {
		if got := secrets.Mask(text); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestEverydayTextIsKept(t *testing.T) {
	for _, text := range []string{
		"Order 4242424242424241", "Call +49 30 1234 5678", "ISBN 978-3-16-148410-0", "From 2027-01-02 to 2027-03-04",
		"I use a password manager", "The password is in the drawer", "Pin the note", "My PIN code changed", "Rotate the API key monthly",
		"Never tell anyone my password", "commit 3f786850e387550fdab836ed7e6dc881de23001b", "a risk-free-investment-opportunity",
	} {
		if secrets.In(text) {
			t.Errorf("%q became %q", text, secrets.Mask(text))
		}
	}
}

func TestAnExcerptLeavesNoHalfOfASecret(t *testing.T) {
	if got := secrets.Excerpt("card 4242 4242 4242 4242 and more words", 20); strings.Contains(got, "42") {
		t.Errorf("got %q", got)
	}
}
