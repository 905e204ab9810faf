package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestTheAppKnowsTheSameProviders(t *testing.T) {
	script, err := os.ReadFile("../gateway/web/static/forms/accounts.js")
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, p := range mailProviders {
		next := map[bool]string{true: "filesSent: true", false: "help"}[p.filesSent]
		want = append(want, fmt.Sprintf("{ domains: %q, imap: %q, smtp: %q, %s", strings.Join(p.domains, " "), p.imap, p.smtp, next))
	}
	for domain, servers := range calendarServers {
		if servers != nil {
			want = append(want, `["`+domain+`", `, `["`+strings.Join(servers, `", "`)+`"]`)
		}
	}
	for _, text := range want {
		if !strings.Contains(string(script), text) {
			t.Errorf("forms/accounts.js lacks %s", text)
		}
	}
}
