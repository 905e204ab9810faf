package sentinel

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"bailey/packages/action"
	"bailey/packages/audit"
	"bailey/packages/label"
	"bailey/packages/machine"
	"bailey/packages/policy"
)

// Who or what decided, as the audit log names them.
const (
	byTable    = "table"
	byRule     = "rule"
	byGrant    = "grant"
	byReviewer = "reviewer"
	byOwner    = "owner"
	byEgress   = "egress"
	bySentinel = "sentinel"
)

// A decision is the verdict on an action before the reviewer and the owner have had their say.
type decision struct {
	policy.Ruling
	by        string
	grantable bool   // only the table asks, so a grant can answer
	card      string // the ID of the grant or card that answered
}

// Authorize implements action.Gate. It is the one place where an action is
// allowed. After each wait it decides again, for anything may have changed.
func (s *Sentinel) Authorize(ctx context.Context, a *action.Action, entry label.Entry) error {
	approval, reviewed, objection := "", false, ""
	for {
		if err := s.awaitResume(ctx, entry); err != nil {
			return s.refuse(a, byOwner, "", "Bailey is paused until the owner runs `bailey resume`")
		}
		d := s.decide(s.settings.Load(), a)
		if d.Verdict == policy.Deny {
			return s.refuse(a, d.by, "", d.Reason)
		}
		if approval == "" && (d.Verdict == policy.Ask || d.by == byGrant) {
			approval = s.takeApproval(a)
		}
		switch {
		case approval != "":
			d = decision{by: byOwner, card: approval}
		case d.by == byGrant && !a.Labels.Clean() && !reviewed:
			reviewed, objection = true, s.review(ctx, a, entry)
			continue
		case d.by == byGrant && objection != "":
			d = decision{Ruling: policy.Ruling{Verdict: policy.Ask, Reason: objection}, by: byReviewer}
		}
		if d.Verdict == policy.Allow {
			return s.allow(ctx, a, d, entry)
		}
		if err := s.ask(ctx, a, d, entry); err != nil {
			return err
		}
	}
}

// decide returns the strictest of the table and the owner's rules. A grant
// answers the table's ask, and nothing else.
func (s *Sentinel) decide(set *settings, a *action.Action) decision {
	d := decision{Ruling: set.table(a), by: byTable, grantable: grantable(a)}
	if rule := set.ruling(a); rule.Verdict != policy.Allow && rule.Verdict >= d.Verdict {
		return decision{Ruling: rule, by: byRule}
	}
	if d.Verdict == policy.Ask && d.grantable {
		if g := set.grantFor(a, s.clock.now()); g != nil {
			return decision{Ruling: policy.Ruling{Reason: "the owner's grant " + g.ID + " covers it"}, by: byGrant, card: g.ID}
		}
	}
	return d
}

// table is the default table.
func (set *settings) table(a *action.Action) policy.Ruling {
	ask := func(reason string) policy.Ruling { return policy.Ruling{Verdict: policy.Ask, Reason: reason} }
	switch a.Via {
	case action.HTTP, action.HTTPS, action.TCP:
		if reason := set.unreachable(a); reason != "" {
			return policy.Ruling{Verdict: policy.Deny, Reason: reason}
		}
	case action.Change:
		return ask("this change needs the owner's word")
	case action.Brief, action.Connector:
	default:
		return policy.Ruling{Verdict: policy.Deny, Reason: "Sentinel knows no such way out"}
	}
	switch {
	case toModel(a):
		return policy.Ruling{Reason: "the owner connected this model"}
	case a.Class == action.Pay:
		return ask("it spends money")
	case a.Class != action.Read && a.Via != action.TCP && a.Via != action.Brief:
		return ask("it can send or change something")
	case a.Labels.Clean():
		return policy.Ruling{Reason: "the job has read nothing private"}
	case a.Credential && a.Via == action.HTTPS && a.Labels.Private() == set.account(a.Target):
		return policy.Ruling{Reason: "all that the job has read came from this account"}
	}
	return ask("the job has read private data, which could leave with it")
}

// unreachable says why a's target is out of bounds, if it is. Egress checks
// the addresses that a name leads to.
func (set *settings) unreachable(a *action.Action) string {
	why := "only web requests reach a host that the owner has not named"
	if _, named := set.site(a.Target); named {
		return ""
	} else if a.Via != action.TCP {
		if !privateHost(a.Target.Host) {
			return ""
		}
		why = "it is a private address"
	}
	return fmt.Sprintf("%s cannot be reached: %s. The owner can allow it with `bailey site add %[1]s`", a.Target, why)
}

func privateHost(host string) bool {
	if !strings.Contains(host, ":") && strings.Trim(host, "0123456789.") != "" {
		return host == machine.HostName
	}
	addr, err := netip.ParseAddr(host)
	return err != nil || !action.Public(addr)
}

// ruling is the opinion of the owner's rules. They do not see the model: a
// card for each step of thought would be of use to nobody.
func (set *settings) ruling(a *action.Action) policy.Ruling {
	if toModel(a) {
		return policy.Ruling{}
	}
	return set.rules.Decide(a, set.Accounts)
}

func toModel(a *action.Action) bool {
	return a.Via == action.Connector && a.Target.Host == machine.Model.Name
}

// Asks implements action.Gate.
func (s *Sentinel) Asks(a *action.Action) bool {
	return s.decide(s.settings.Load(), a).Verdict == policy.Ask
}

// allow records that a runs. Only a read that needed nobody's word may run
// before its record is on disk.
func (s *Sentinel) allow(ctx context.Context, a *action.Action, d decision, entry label.Entry) (err error) {
	e := audit.Entry{Event: audit.Allowed, By: d.by, Card: d.card, Action: *a}
	if d.by == byGrant {
		clip(&e.Action, whole)
	} else {
		clip(&e.Action, glimpse) // the card's record has all of an approved action
	}
	if d.by == byTable && a.Class == action.Read && a.Via != action.TCP {
		err = s.log.Add(&e)
	} else if _, err = s.log.Commit(&e); err == nil {
		err = s.awaitResume(ctx, entry) // the owner may have paused meanwhile
	}
	if err != nil {
		return &action.Refusal{Reason: err.Error()}
	}
	return nil
}

// Refuse implements action.Gate.
func (s *Sentinel) Refuse(a *action.Action, reason string) error {
	return s.refuse(a, byEgress, "", reason)
}

func (s *Sentinel) refuse(a *action.Action, by, card, reason string) error {
	e := audit.Entry{Event: audit.Refused, By: by, Card: card, Reason: cut(reason, glimpse.summary), Action: *a}
	clip(&e.Action, glimpse)
	_, _ = s.log.Commit(&e) // it is refused either way
	return &action.Refusal{Reason: reason}
}

// awaitResume returns at once unless Bailey is paused.
func (s *Sentinel) awaitResume(ctx context.Context, entry label.Entry) error {
	if !s.settings.Load().Paused {
		return nil
	}
	defer entry.Hold()()
	return s.until(ctx, func() bool { return !s.settings.Load().Paused })
}

// An extent says how many bytes of an action's parts are kept.
type extent struct{ title, request, summary, payload int }

var (
	whole   = extent{2 << 10, 2 << 10, 16 << 10, action.MaxPayload}
	glimpse = extent{256, 0, 2 << 10, 2 << 10} // for what a job can repeat at will
)

func clip(a *action.Action, e extent) {
	a.Job.Title, a.Job.Request, a.Summary = cut(a.Job.Title, e.title), cut(a.Job.Request, e.request), cut(a.Summary, e.summary)
	a.Size = max(a.Size, int64(len(a.Payload)))
	a.Payload = a.Payload[:min(len(a.Payload), e.payload)]
}

// cut shortens text to about n bytes, and shows that it did.
func cut(text string, n int) string {
	if len(text) <= n || n == 0 {
		return text[:min(len(text), n)]
	}
	return strings.ToValidUTF8(text[:n], "") + "…"
}
