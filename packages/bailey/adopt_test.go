package main

import (
	"errors"
	"testing"

	"bailey/image"
	"bailey/packages/owner"
)

func TestAPCTakesNoReleaseWithoutItsDrivers(t *testing.T) {
	if _, err := imageFor(&owner.Home{State: owner.State{PC: true}}, &image.Parts{}, nil); !errors.Is(err, errNotForPC) {
		t.Error(err)
	}
}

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
