package api

import "bailey/packages/ipc"

// Calls of the calendar connector. Their results are text for a model.
var (
	CalendarConnect  = NewConnect[CalendarSetting]("calendar")
	CalendarEvents   = ipc.NewCall[CalendarPeriod, string]("calendar", "events")
	CalendarFree     = ipc.NewCall[CalendarGaps, string]("calendar", "free")
	CalendarCreate   = ipc.NewCall[CalendarEvent, string]("calendar", "create")
	CalendarMove     = ipc.NewCall[CalendarChange, string]("calendar", "move")
	CalendarCancel   = ipc.NewCall[CalendarChange, string]("calendar", "cancel")
	CalendarContacts = ipc.NewCall[string, string]("calendar", "contacts")
	CalendarNames    = ipc.NewCall[ipc.None, []string]("calendar", "names") // of all contacts; the store's
)

// CodeOtherHost means that an account's server points to a host that the
// account may not reach. The message ends with that host.
const CodeOtherHost = "other-host"

// A CalendarSetting is a CalDAV and CardDAV account, or with Feed an ICS address.
type CalendarSetting struct {
	Servers   []string `json:"servers,omitempty"` // addresses at which discovery starts
	User      string   `json:"user,omitempty"`
	Feed      bool     `json:"feed,omitempty"`       // the password is the address, which often is a secret
	PlainHTTP bool     `json:"plain_http,omitempty"` // the owner lets the password travel unencrypted
}

// A CalendarPeriod is two dates or times. A last date is part of it.
type CalendarPeriod struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Match string `json:"match,omitempty"` // only events that hold this text
	Zone  string `json:"zone"`            // the owner's, for times that name none
}

// CalendarGaps asks for the free time in a period.
type CalendarGaps struct {
	CalendarPeriod
	Minutes  int    `json:"minutes,omitempty"`
	Earliest string `json:"earliest,omitempty"` // of each day, like 09:00
	Latest   string `json:"latest,omitempty"`
}

// A CalendarEvent is a new event. With dates for Start and End it lasts whole days, End included.
type CalendarEvent struct {
	Calendar    string   `json:"calendar,omitempty"`
	Summary     string   `json:"summary"`
	Start       string   `json:"start"`
	End         string   `json:"end,omitempty"`
	Location    string   `json:"location,omitempty"`
	Description string   `json:"description,omitempty"`
	Guests      []string `json:"guests,omitempty"`
	Zone        string   `json:"zone"`
}

// A CalendarChange moves or cancels a listed event.
type CalendarChange struct {
	ID     string `json:"id"`
	Start  string `json:"start,omitempty"`
	End    string `json:"end,omitempty"`
	Series bool   `json:"series,omitempty"` // cancel every occurrence
	Zone   string `json:"zone"`
}
