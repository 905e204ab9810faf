package sentinel

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/label"
	"bailey/packages/policy"
)

// explain decides a supposed action, and neither runs nor records it.
func (s *Sentinel) explain(_ context.Context, in api.Supposed) (out api.Explanation, err error) {
	set := *s.settings.Load()
	if in.Policy != nil {
		if set.rules, err = policy.Parse(*in.Policy); err != nil {
			return out, err
		}
	}
	a := &action.Action{Class: in.Class, Via: in.Via, Target: in.Target, Summary: in.Summary, Stream: in.Stream, Credential: in.Credential}
	a.Job.Origin = in.Origin
	if a.Labels, err = set.labelsNamed(in.Labels); err != nil {
		return out, err
	}
	check := func(by string, r policy.Ruling) {
		out.Checks = append(out.Checks, api.Check{By: by, Verdict: r.Verdict.String(), Reason: r.Reason})
	}
	check(byTable, set.table(a))
	if a.Class == action.Pay {
		check(byMoney, s.gate(&set, a))
	}
	if rule := set.ruling(a); rule.Verdict != policy.Allow {
		check(byRule, rule)
	}
	d := s.decide(&set, a)
	if d.by == byGrant {
		check(byGrant, d.Ruling)
	}
	out.Verdict, out.Reason = d.Verdict.String(), d.Reason
	if set.Paused {
		out.Verdict, out.Reason = "wait", "Bailey is paused; after `bailey resume` the verdict is "+out.Verdict
		out.Checks = append(out.Checks, api.Check{By: "pause", Verdict: out.Verdict, Reason: "Bailey is paused"})
	}
	return out, nil
}

func (set *settings) labelsNamed(names []string) (labels label.Set, _ error) {
	for _, name := range names {
		one, ok := label.Named(name)
		if n := slices.Index(set.Accounts, strings.TrimPrefix(name, "account:")); !ok && n >= 0 {
			one, ok = label.Account(n), true
		}
		if !ok {
			return 0, fmt.Errorf("there is no label %q: use %s", name, strings.Join(label.All.Names(set.Accounts), ", "))
		}
		labels |= one
	}
	return labels, nil
}
