package policy

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"bailey/instance"
	"bailey/packages/action"
	"bailey/packages/job"
	"bailey/packages/label"
)

const anything = "forbid (principal, action, resource)"

func parse(t *testing.T, text string) *Policy {
	t.Helper()
	p, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func get(host string, labels label.Set) *action.Action {
	a := &action.Action{Labels: labels, Class: action.Read, Via: action.HTTP, Target: action.Target{Host: host, Port: 80}, Summary: "GET /"}
	a.Job.Kind = job.Tool
	return a
}

func TestExamplesInTheDefaultPolicyWork(t *testing.T) {
	text, err := instance.Files.ReadFile("policy.cedar")
	if err != nil || parse(t, string(text)).Len() != 0 {
		t.Fatal("the default policy must have no rules:", err)
	}
	p := parse(t, regexp.MustCompile(`(?m)^// (@|forbid|when)`).ReplaceAllString(string(text), "$1"))
	errand, deleting := get("a.test", 0), get("a.test", 0)
	errand.Job.Kind, deleting.Summary = job.Errand, "delete /x"
	for a, want := range map[*action.Action]Verdict{
		get("a.test", label.Files):            Allow,
		get("www.example.com", 0):             Deny,
		get("notexample.com", 0):              Allow,
		errand:                                Ask,
		deleting:                              Ask,
		get("a.test", label.Mail|label.Files): Deny,
		get("a.test", label.Workspace):        Deny, // it may hold a copy of the mail
	} {
		for range 2 { // the second comes from the cache
			if got := p.Decide(a, nil); got.Verdict != want {
				t.Errorf("%+v: %+v, want %v", a, got, want)
			}
		}
	}
}

func TestRuleThatFailsDenies(t *testing.T) {
	p := parse(t, "\n@ask "+anything+" when { resource.port * 9223372036854775807 < 0 };")
	if got := p.Decide(get("a.test", 0), nil); got.Verdict != Deny || !strings.Contains(got.Reason, "line 2") {
		t.Errorf("%+v", got)
	}
}

func TestRuleCannotMakeALabelLoosen(t *testing.T) {
	for _, condition := range []string{`unless { context.source == "mail" }`, `unless { context.private }`, `unless { context.untrusted }`} {
		if got := parse(t, anything+condition+";").Decide(get("a.test", label.Mail|label.Untrusted), nil); got.Verdict != Deny {
			t.Errorf("%s: %+v", condition, got)
		}
	}
}

func TestNewAccountIsNotMissedByTheCache(t *testing.T) {
	p, a := parse(t, anything+`when { context.source == "account:bank.test" };`), get("a.test", label.Workspace)
	if p.Decide(a, nil).Verdict != Allow || p.Decide(a, []string{"bank.test"}).Verdict != Deny {
		t.Error("the cached verdict outlived the list of accounts")
	}
}

func TestCacheIsBounded(t *testing.T) {
	p := parse(t, anything+";")
	for i := range 2 * maxCached {
		p.Decide(get(fmt.Sprint(i, ".test"), 0), nil)
	}
	if len(p.cached) > maxCached {
		t.Error(len(p.cached))
	}
}

func TestRulesThatWouldNotWorkAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"permit (principal, action, resource);":                   "only tighten",
		"forbid (principal, action":                               "not Cedar",
		"@aks " + anything + ";":                                  "@aks",
		anything + ` when { resource.hots == "a.test" };`:         "hots",
		anything + ` when { context.source == "email" };`:         "mail",
		anything + ` when { resource.host == "A.test." };`:        "write a.test",
		anything + ` when { resource.host == "*.a.test" };`:       "like",
		anything + ` when { context.method == "get" };`:           "GET",
		`forbid (principal == Job::"errands", action, resource);`: "errand",
		`forbid (principal, action == Action::"post", resource);`: "post",
		strings.Repeat(" ", MaxSize+1):                            "KiB",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: %v, want %q", text, err, want)
		}
	}
}
