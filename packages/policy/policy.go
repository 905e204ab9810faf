// Package policy holds the owner's own rules, which are Cedar. A rule can only
// tighten: it denies, or it asks.
package policy

import (
	"fmt"
	"strings"
	"sync"

	"github.com/cedar-policy/cedar-go"

	"bailey/packages/action"
	"bailey/packages/job"
	"bailey/packages/label"
)

// A Verdict is a check's opinion. A greater one is stricter.
type Verdict uint8

// The verdicts.
const (
	Allow Verdict = iota
	Ask
	Deny
)

func (v Verdict) String() string { return [...]string{"allow", "ask", "deny"}[v] }

// A Ruling is a verdict with its reason.
type Ruling struct {
	Verdict Verdict
	Reason  string
}

// maxCached bounds the rulings that a policy remembers.
const maxCached = 2048

// A Policy is a set of rules. It never changes.
type Policy struct {
	rules cedar.PolicyMap

	mu     sync.RWMutex
	cached map[facts]Ruling
}

// facts are all that a rule can see of an action.
type facts struct {
	kind               job.Kind
	class              action.Class
	via                action.Via
	target             action.Target
	method             string
	labels             label.Set
	accounts           int // how many have a name; the list only grows
	stream, credential bool
}

// Len returns the number of rules.
func (p *Policy) Len() int { return len(p.rules) }

// Decide returns the strictest ruling of any rule on a. The nth of accounts
// names the nth account label.
func (p *Policy) Decide(a *action.Action, accounts []string) Ruling {
	if len(p.rules) == 0 {
		return Ruling{}
	}
	method, _, _ := strings.Cut(a.Summary[:min(len(a.Summary), 32)], " ")
	kind := a.Job.Kind
	if kind == job.Browser { // a rule for errands holds in their browsers
		kind = job.Errand
	}
	f := facts{kind, a.Class, a.Via, action.Target{Host: a.Target.Host, Port: a.Target.Port}, method, a.Labels, len(accounts), a.Stream, a.Credential}
	p.mu.RLock()
	ruling, ok := p.cached[f]
	p.mu.RUnlock()
	if ok {
		return ruling
	}
	ruling = p.evaluate(f, accounts)
	f.method, f.target.Host = strings.Clone(f.method), strings.Clone(f.target.Host) // parts of a request
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.cached) >= maxCached {
		clear(p.cached)
	}
	p.cached[f] = ruling
	return ruling
}

// evaluate tries the rules on the job as if it had read nothing, and then each
// one of its sources, with and without untrusted words. A job with more labels
// is tried in all the same ways and more, so no rule can make a label loosen.
func (p *Policy) evaluate(f facts, accounts []string) (strictest Ruling) {
	private := f.labels.Private()
	if private.Has(label.Workspace) { // it may hold a copy of anything
		private = label.All.Private()
	}
	sources := append([]string{""}, private.Names(accounts)...)
	if private != 0 {
		sources = append(sources, "unknown") // stands for labels that have no name
	}
	for _, source := range sources {
		for untrusted := range f.labels&label.Untrusted + 1 {
			if ruling := p.try(f, source, untrusted != 0); ruling.Verdict > strictest.Verdict {
				strictest = ruling
			}
		}
	}
	return strictest
}

func (p *Policy) try(f facts, source string, untrusted bool) (strictest Ruling) {
	site := cedar.Entity{UID: cedar.NewEntityUID("Host", cedar.String(f.target.Host)), Attributes: cedar.NewRecord(cedar.RecordMap{
		"host": cedar.String(f.target.Host), "port": cedar.Long(f.target.Port), "via": cedar.String(f.via),
	})}
	_, found := cedar.Authorize(p.rules, cedar.EntityMap{site.UID: site}, cedar.Request{
		Principal: cedar.NewEntityUID("Job", cedar.String(f.kind)),
		Action:    cedar.NewEntityUID("Action", cedar.String(f.class)),
		Resource:  site.UID,
		Context: cedar.NewRecord(cedar.RecordMap{
			"source": cedar.String(source), "private": cedar.Boolean(source != ""), "untrusted": cedar.Boolean(untrusted),
			"method": cedar.String(strings.ToUpper(f.method)), "stream": cedar.Boolean(f.stream), "credential": cedar.Boolean(f.credential),
		}),
	})
	if len(found.Errors) > 0 { // Cedar itself would skip the rule
		failed := found.Errors[0]
		return Ruling{Deny, fmt.Sprintf("the owner's rule on line %d failed (%s), and must be mended with `bailey policy set`", failed.Position.Line, failed.Message)}
	}
	for _, match := range found.Reasons {
		if ruling := rulingOf(p.rules[match.PolicyID]); ruling.Verdict > strictest.Verdict {
			strictest = ruling
		}
	}
	return strictest
}

func rulingOf(rule *cedar.Policy) Ruling {
	notes, verdict, says := rule.Annotations(), Deny, "forbids this"
	if _, ok := notes["ask"]; ok {
		verdict, says = Ask, "always asks about this"
	}
	if reason := string(notes["reason"]); reason != "" {
		says += fmt.Sprintf(" (%.200s)", reason)
	}
	return Ruling{verdict, fmt.Sprintf("the owner's rule on line %d %s", rule.Position().Line, says)}
}
