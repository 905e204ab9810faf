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

// Why a step was not done.
const (
	CodeNeedsCard    = "needs-card"    // its mandate does not plainly cover it
	CodeBrowserEnded = "browser-ended" // BrowserOpen ends too
)

// The owner's calls to watch a browser and to take it over.
var (
	BrowserList = ipc.NewCall[ipc.None, []OpenBrowser]("browser", "list") // oldest first
	// BrowserWatch sends the screen at once and when it changes, about twice a second, until the browser ends.
	// With TakeOver the errand stands still from the first frame until the caller hangs up, which hands the browser back.
	BrowserWatch = ipc.NewStream[Watching, Screen]("browser", "watch")
	BrowserInput = ipc.NewCall[Input, ipc.None]("browser", "input") // only while it is taken over; send one at a time
)

// An OpenBrowser is the browser of a running errand.
type OpenBrowser struct {
	ID        uint64 `json:"id,string"`
	Title     string `json:"title"`          // the errand's brief: a model's words
	Site      string `json:"site,omitempty"` // of its mandate. Without one it takes no text from the owner, who might sign in
	Task      string `json:"task,omitempty"` // as on its cards
	TakenOver bool   `json:"taken_over"`
}

// Watching names the browser to watch.
type Watching struct {
	ID       uint64 `json:"id,string"`
	TakeOver bool   `json:"take_over,omitempty"`
}

// A Screen is what the tab in front shows.
type Screen struct {
	JPEG []byte `json:"jpeg"`
	URL  string `json:"url"`
}

// An Input is one thing that the owner does in a browser.
type Input struct {
	ID   uint64  `json:"id,string"`
	Kind string  `json:"kind"`        // click, scroll, text or key
	X    float64 `json:"x,omitempty"` // of a click or a scroll, in the JPEG's pixels
	Y    float64 `json:"y,omitempty"`
	Down float64 `json:"down,omitempty"` // pixels to scroll; negative is up
	Text string  `json:"text,omitempty"` // to insert; or the key: Enter, Tab, Backspace, Delete, Escape, ArrowLeft, ArrowUp, ArrowRight or ArrowDown
}

// Calls between the services about browsers.
var (
	// BrowserWire is the broker's word on what a mandate's browser may send from now on, beyond requests that only read.
	// It reports whether Sentinel has stopped anything since the last call.
	BrowserWire = ipc.NewCall[Wire, bool]("sentinel", "wire")
	// BrowserForget is Sentinel's: it ends every browser, and drops the kept profiles and the trays.
	BrowserForget = ipc.NewCall[ipc.None, ipc.None]("browser", "forget")

	// MailCode takes a registrable domain, and returns the newest code that a sender there mailed in the last 15 minutes.
	MailCode = ipc.NewCall[string, MailedCode]("mail", "code")

	// The store fills an errand's tray before it starts, and takes the downloads when it has ended.
	TrayFill = ipc.NewCall[Tray, ipc.None]("browser", "tray.fill")
	TrayTake = ipc.NewCall[string, []TrayFile]("browser", "tray.take")
)

// A Wire lets a request or a WebSocket's message pass if any of its fields does. The zero one is shut.
type Wire struct {
	Browser uint64 `json:"browser,string"` // the job

	Open     bool     `json:"open,omitempty"`
	Carrying []string `json:"carrying,omitempty"` // those that hold one of these texts

	Hold uint64 `json:"hold,string,omitempty"` // an errand whose time limit stands still meanwhile
	Peek bool   `json:"peek,omitempty"`        // change nothing: only report
}

// A MailedCode is a code that the filter hid from a message. Only the broker gets it.
type MailedCode struct {
	From    string `json:"from"`
	Subject string `json:"subject"`
	Date    string `json:"date"`
	Code    string `json:"code"`
}

// MaxTray is how many bytes an errand may be given to upload, and how many it may download.
const MaxTray = 16 << 20

// A Tray holds the files that a mandate discloses.
type Tray struct {
	ID    string     `json:"id"`
	Files []TrayFile `json:"files"`
}

// A TrayFile is a file on its way to or from a site.
type TrayFile struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// A SiteLogin is the owner's account at a web site.
type SiteLogin struct {
	Site     string `json:"site"` // an https origin
	User     string `json:"user"`
	Password string `json:"password,omitempty"`
	TOTP     string `json:"totp,omitempty"`    // an otpauth: address, or its secret
	SignIn   string `json:"sign_in,omitempty"` // a second https origin, which has the site's sign-in form
}

// A BrowserStep is one verb: go, click, type, select, scroll, wait, read, download, handover, or with a mandate fill, say, upload and pay.
type BrowserStep struct {
	Verb     string `json:"verb"`
	URL      string `json:"url,omitempty"`
	Ref      int    `json:"ref,omitempty"`      // an element's number in a snapshot
	Text     string `json:"text,omitempty"`     // to type, to select or to wait for; for fill: user, password, code or mailed; for upload: the file; for pay: the total
	Currency string `json:"currency,omitempty"` // of the total
	Submit   bool   `json:"submit,omitempty"`   // press Enter after typing
	Part     int    `json:"part,omitempty"`     // of the snapshot, from 1
	From     int    `json:"from,omitempty"`     // for read: the byte of a folded page from which to show all
	Button   int    `json:"button,omitempty"`   // for say: what sends the message, where Enter does not
	Ask      bool   `json:"ask,omitempty"`      // have the owner approve it, so that the page may send what it will
}

// FromJob is a call's argument with Sentinel's word on who made it.
type FromJob[In any] struct {
	Job    job.Info  `json:"job"`
	Labels label.Set `json:"labels"`
	In     In        `json:"in"`
}
