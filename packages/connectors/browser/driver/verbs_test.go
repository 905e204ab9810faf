package driver

import "testing"

func TestASecretIsHiddenAsBrowsersEncodeIt(t *testing.T) {
	b := &Browser{secrets: spellings("a*b~c!d e'(&)")}
	for _, encoded := range []string{"a*b%7Ec%21d+e%27%28%26%29", "a*b~c!d%20e'(%26)", "a*b~c!d%20e%27(%26)"} {
		if got := b.hide("/login?password=" + encoded); got != "/login?password="+hidden {
			t.Errorf("the address is shown as %s", got)
		}
	}
}
