package action

import (
	"net/netip"
	"testing"
)

func TestOwnerTarget(t *testing.T) {
	for typed, want := range map[string]string{
		"API.Test.": "api.test:443", "api.test:443": "api.test:443", " https://api.test/v1 ": "api.test:443",
		"http://api.test": "api.test:80", "bücher.test:8443": "xn--bcher-kva.test:8443",
		"localhost:11434": "host.internal:11434", "http://127.0.0.1:8080/v1": "host.internal:8080", "[::1]:1": "host.internal:1",
		"[::ffff:10.0.0.1]:22": "10.0.0.1:22", "2001:DB8::1": "[2001:db8::1]:443",
		"": "", "a b": "", "a..b": "", "api.test..": "", "api.test:0": "", "api.test:65536": "", "me@api.test": "", "fe80::1%eth0": "",
	} {
		target, err := OwnerTarget(typed)
		if (err != nil) != (want == "") || err == nil && target.String() != want {
			t.Errorf("OwnerTarget(%q) = %v, %v; want %q", typed, target, err, want)
		}
	}
}

func TestPublic(t *testing.T) {
	for text, want := range map[string]bool{
		"203.0.113.9": true, "2001:db8::1": true, "64:ff9b::cb00:7109": true,
		"10.0.2.2": false, "127.0.0.1": false, "169.254.169.254": false, "100.100.100.200": false, "198.18.0.7": false,
		"0.0.0.0": false, "224.0.0.1": false, "255.255.255.255": false, "::1": false, "fd00::1": false, "fe80::1": false,
		"::ffff:192.168.0.1": false, "64:ff9b::a00:1": false, "2002:a00:1::": false,
	} {
		if got := Public(netip.MustParseAddr(text)); got != want {
			t.Errorf("Public(%s) = %v", text, got)
		}
	}
}

func FuzzParseTarget(f *testing.F) {
	for _, seed := range []string{"API.Test.:80", "[::1]:443", "bücher.test", "a。b", "\x800"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := ParseTarget(text, 443)
		if err != nil {
			return
		}
		if again, err := ParseTarget(target.String(), 1); err != nil || again != target {
			t.Errorf("%q is %v, and that is %v (%v)", text, target, again, err)
		}
	})
}
