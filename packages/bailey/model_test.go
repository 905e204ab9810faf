package main

import "testing"

func TestWithScheme(t *testing.T) {
	for typed, scheme := range map[string]string{
		"localhost:11434": "http://", "192.168.1.9:8080/v1": "http://", "[::1]:8080": "http://", "nas.local": "http://",
		"api.example.com/v1": "https://", "example.com:8080": "https://", "203.0.113.9": "https://", "nas:443": "https://",
		"http://example.com": "",
	} {
		if got := withScheme(typed); got != scheme+typed {
			t.Errorf("%s became %s", typed, got)
		}
	}
}
