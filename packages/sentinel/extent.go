package sentinel

import (
	"strings"

	"bailey/packages/action"
	"bailey/packages/audit"
	"bailey/packages/job"
)

// logBudget is how many bytes the jobs of a model may add to the audit log in
// a day. The log only grows, and a full disk would stop Bailey for good.
const logBudget = 256 << 20

const overBudget = "jobs have made so many requests that their share of the audit log is used up; it comes back over a day. Stop, and tell the owner"

// afford charges e to the budget, or reports that it is used up. What the
// owner typed or approved is free, and so is the model, which must tell them.
func (s *Sentinel) afford(e *audit.Entry) bool {
	if e.Job.Kind == job.Exec || e.Event == audit.Allowed && (e.By == byOwner || toModel(&e.Action)) {
		return true
	}
	if s.overspent(&e.Action) {
		return false
	}
	const fixed = 256 // a record, its hashes and its short details
	s.spent.Add(int64(fixed + len(e.Target.Host) + len(e.Target.To) + len(e.Summary) + len(e.Payload) + len(e.Reason) + len(e.Job.Title) + len(e.Job.Request)))
	return true
}

// overspent reports whether a may add no more to the log.
func (s *Sentinel) overspent(a *action.Action) bool {
	return a.Job.Kind != job.Exec && s.spent.Load() >= logBudget
}

// refund gives back one second's share of the budget.
func (s *Sentinel) refund() { s.spent.Add(-min(s.spent.Load(), logBudget/(24*60*60))) }

// An extent says how many bytes of an action's parts are kept.
type extent struct{ title, request, summary, payload int }

var (
	whole   = extent{2 << 10, 2 << 10, 16 << 10, action.MaxPayload}
	glimpse = extent{256, 0, 2 << 10, 2 << 10} // for what a job can repeat at will
)

func clip(a *action.Action, e extent) {
	if signedIn(a) {
		a.Summary, _, _ = strings.Cut(a.Summary, " ")
		a.Payload, a.Digest = nil, [len(a.Digest)]byte{}
	}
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
