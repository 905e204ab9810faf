package api

import (
	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/label"
)

// BrowserPack is the pack that holds Chromium.
const BrowserPack = "browser"

// Calls of the browser connector. An errand has one browser, for as long as it keeps BrowserOpen open.
var (
	BrowserConnect = NewConnect[ipc.None]("browser")
	BrowserOpen    = ipc.NewStream[ipc.None, ipc.None]("browser", "open") // one event, when it is ready
	BrowserDo      = ipc.NewCall[BrowserStep, string]("browser", "do")    // returns a part of the page's snapshot
	BrowserAsk     = ipc.NewCall[BrowserStep, string]("browser", "ask")   // the same as an effect, after CodeNeedsCard

	LoginsAdd    = ipc.NewCall[[]SiteLogin, ipc.None]("browser", "logins.add")  // replaces those of the same site and user
	LoginsList   = ipc.NewCall[ipc.None, []SiteLogin]("browser", "logins.list") // without their secrets
	LoginsRemove = ipc.NewCall[SiteLogin, ipc.None]("browser", "logins.remove")
)

// CodeNeedsCard means that a step was not done, because its mandate does not plainly cover it.
const CodeNeedsCard = "needs-card"

// A SiteLogin is the owner's account at a web site.
type SiteLogin struct {
	Site     string `json:"site"` // an https origin
	User     string `json:"user"`
	Password string `json:"password,omitempty"`
	TOTP     string `json:"totp,omitempty"` // an otpauth: address, or its secret
}

// A BrowserStep is one verb: go, click, type, select, scroll, wait, read, or with a mandate fill and pay.
type BrowserStep struct {
	Verb     string `json:"verb"`
	URL      string `json:"url,omitempty"`
	Ref      int    `json:"ref,omitempty"`      // an element's number in a snapshot
	Text     string `json:"text,omitempty"`     // to type, to select or to wait for; for fill: user, password or code; for pay: the total
	Currency string `json:"currency,omitempty"` // of the total
	Submit   bool   `json:"submit,omitempty"`   // press Enter after typing
	Part     int    `json:"part,omitempty"`     // of the snapshot, from 1
}

// FromJob is a call's argument with Sentinel's word on who made it.
type FromJob[In any] struct {
	Job    job.Info  `json:"job"`
	Labels label.Set `json:"labels"`
	In     In        `json:"in"`
}
