package gateway

import (
	"slices"
	"strings"
)

// daily lists, by service, the calls that a browser's token is enough for. None
// spends money, loosens a rule, adds a way in, erases the backups, or does what
// outlasts a revoked device unseen. Every other call, also one that is added later,
// needs a touch.
var daily = map[string]string{
	"gateway":    "logout devices addresses addresses.check passkey.add file.link push.subscribe push.unsubscribe",
	"supervisor": "status logs pack.list homes",
	"sentinel": `cards cards.watch grants grants.revoke paused sites policy policy.explain audit audit.prove connections secret.list
		money.check money.budgets money.payees money.payees.remove money.ledger money.reconcile money.goals`,
	"store": `chat.send chat.history chat.watch chat.stop chats.list chats.create chats.rename
		files.put files.get files.list files.remove library profile.get persona.get persona.set skills
		memory.search memory.facts memory.add memory.explain memory.read memory.name memory.people memory.page memory.tidy
		forget.plan forget.receipts
		goals goals.set goals.remove goals.step ideas ideas.accept ideas.dismiss findings findings.close routines.run
		feed feed.topics feed.unfollow
		schedules.overview schedules.pause schedules.remove schedules.run schedules.runs schedules.upcoming
		delivery.get delivery.set delivery.waiting`,
	"model":    "get usage transcribe",
	"browser":  "list logins.list input", // input works only after a take-over, which needs a touch
	"backup":   "status",
	"search":   "get",
	"mcp":      "servers",
	"push":     "key",
	"telegram": "status",
	"whatsapp": "status",
}

func isDaily(path string) bool {
	service, name, _ := strings.Cut(strings.TrimPrefix(path, "/api/"), "/")
	return slices.Contains(strings.Fields(daily[service]), name)
}
