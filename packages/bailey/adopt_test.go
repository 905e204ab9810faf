package main

import "testing"

func TestAddressesAreTakenAsPeopleWriteThem(t *testing.T) {
	for given, want := range map[string]string{
		"192.0.2.1": "192.0.2.1:443", "bailey.test:8443": "bailey.test:8443", "https://bailey.test/": "bailey.test:443",
		"2001:db8::1": "[2001:db8::1]:443", "[2001:db8::1]:1": "[2001:db8::1]:1",
		"": "", "http://bailey.test": "", "bailey.test:0": "", "bailey.test:65536": "", "a b": "", "me@bailey.test": "", "bailey.test/path": "",
	} {
		if got, err := hostAndPort(given); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v", given, got, err)
		}
	}
}
