package api

import (
	"time"

	"bailey/packages/ipc"
	"bailey/packages/label"
	"bailey/packages/llm"
)

// The owner's calls about work in the background. The owner's own word needs no card.
var (
	SchedulesList  = ipc.NewCall[ipc.None, []Schedule]("store", "schedules.list") // soonest first, the ended last
	ScheduleAdd    = ipc.NewCall[SchedulePlan, Schedule]("store", "schedules.add")
	SchedulePause  = ipc.NewCall[string, ipc.None]("store", "schedules.pause") // this and the next three take an ID
	ScheduleResume = ipc.NewCall[string, ipc.None]("store", "schedules.resume")
	ScheduleRemove = ipc.NewCall[string, ipc.None]("store", "schedules.remove") // also stops its run
	ScheduleRunNow = ipc.NewCall[string, ipc.None]("store", "schedules.run")    // returns once the run is queued
	// SchedulesOverview is SchedulesList without the webhooks' secrets.
	SchedulesOverview = ipc.NewCall[ipc.None, []Schedule]("store", "schedules.overview")
	// ScheduleRuns returns what a schedule did, newest first; with "" what all did.
	ScheduleRuns = ipc.NewCall[string, []ScheduleRun]("store", "schedules.runs")
	// Upcoming returns what is planned for the next seven days, soonest first.
	Upcoming    = ipc.NewCall[ipc.None, []Planned]("store", "schedules.upcoming")
	DeliveryGet = ipc.NewCall[ipc.None, Delivery]("store", "delivery.get")
	DeliverySet = ipc.NewCall[Delivery, ipc.None]("store", "delivery.set")
	// NewsWaiting returns the news that the owner has not been told yet, oldest first.
	NewsWaiting = ipc.NewCall[ipc.None, []News]("store", "delivery.waiting")
	// ModelShare sets the percentage of the daily cap that background work may use.
	ModelShare = ipc.NewCall[int, Tokens]("model", "share")
)

// A SchedulePlan says when to do what. It has one of At, Cron and On. It has
// Remind, or else a Task, a Brief or Script, or a Task with one of those two.
type SchedulePlan struct {
	Title string `json:"title"`

	At    string `json:"at,omitempty"`    // once: 2027-03-01T09:00 in the owner's zone, or with an offset
	Cron  string `json:"cron,omitempty"`  // five fields, in the owner's zone
	On    string `json:"on,omitempty"`    // OnMail, OnEvent or OnWebhook
	Match string `json:"match,omitempty"` // with On: only what holds all these words
	Lead  int    `json:"lead,omitempty"`  // with OnEvent: minutes before it starts; 30 if zero

	Remind string `json:"remind,omitempty"` // is told word for word, without a model
	Brief  string `json:"brief,omitempty"`  // a standing brief, for a clean errand
	Script string `json:"script,omitempty"` // Starlark, for a clean job; what it prints counts only when it has changed
	Task   string `json:"task,omitempty"`   // for the agent, which also gets the findings or the trigger

	Once   bool `json:"once,omitempty"`   // it ends when it has first had something to work on
	Urgent bool `json:"urgent,omitempty"` // its results are told at once, and not judged
}

// The triggers.
const (
	OnMail    = "mail"
	OnEvent   = "event"
	OnWebhook = "webhook"
)

// The states of a schedule.
const (
	ScheduleActive   = "active"
	SchedulePaused   = "paused"
	ScheduleProposed = "proposed" // by background work; it waits for the morning's card, or for ScheduleResume
	ScheduleEnded    = "ended"
)

// A Schedule is a stored plan. A model may have written its texts.
type Schedule struct {
	SchedulePlan
	ID     string       `json:"id"`
	State  string       `json:"state"`
	When   string       `json:"when"`            // in words, such as "every day at 09:00"
	Group  string       `json:"group,omitempty"` // what it belongs to, such as a goal
	Hook   string       `json:"hook,omitempty"`  // a webhook's secret path at the gateway
	Chat   string       `json:"chat"`            // ChatHistory there shows the steps of its tasks
	Labels label.Set    `json:"labels,string"`   // of whoever wrote it
	Next   time.Time    `json:"next,omitzero"`
	Last   *ScheduleRun `json:"last,omitempty"`
}

// The states of a run.
const (
	RunWorking   = "working" // or waiting at a card, or for another try
	RunDone      = "done"
	RunUnchanged = "unchanged" // a script had nothing new; only the last such run is kept
	RunFailed    = "failed"
	RunMissed    = "missed" // the machine was off or locked
)

// A ScheduleRun is one time that a schedule was due.
type ScheduleRun struct {
	ID       int64     `json:"id"`
	Schedule string    `json:"schedule"`
	Title    string    `json:"title"`
	Time     time.Time `json:"time"` // when it was due
	State    string    `json:"state"`
	Result   string    `json:"result,omitempty"` // the task's answer, else the findings; or why it failed
	Labels   label.Set `json:"labels,string"`    // of Result
	Task     string    `json:"task"`             // as on its cards, messages and audit records
}

// Planned is something that Bailey will do.
type Planned struct {
	Time     time.Time `json:"time"`
	Title    string    `json:"title"`
	Schedule string    `json:"schedule,omitempty"` // empty for Bailey's own loops
	Repeats  string    `json:"repeats,omitempty"`  // set on what runs more than daily, which is listed once
}

// Delivery says when the owner may be told ordinary news.
type Delivery struct {
	PerDay int    `json:"per_day"` // messages, 0 to 12; 1 at first
	From   int    `json:"from"`    // the owner is awake from this hour; 8 at first
	Until  int    `json:"until"`   // and until this one; 21 at first
	Wishes string `json:"wishes"`  // what is worth telling, for the model that judges
}

// News is a result that waits to be told.
type News struct {
	Time  time.Time `json:"time"`
	Title string    `json:"title"`
	Text  string    `json:"text"`
}

// Why a Message is Unprompted.
const (
	ToldReminder = "reminder"
	ToldUrgent   = "urgent"
	ToldNews     = "news"
	ToldNotice   = "notice" // a failure, a missed run, an account's problem, a receipt
)

// HookPost brings the store what was posted to HookPath plus a secret. It
// fails with CodeNoHook or CodeHookFull.
var HookPost = ipc.NewCall[Hook, ipc.None]("store", "hook")

// Webhooks.
const (
	HookPath     = "/hook/"
	MaxHook      = 1 << 20 // bytes of a body
	CodeNoHook   = "no-hook"
	CodeHookFull = "hook-full"
)

// A Hook is a call of a webhook. Its Body is untrusted.
type Hook struct {
	Secret string `json:"secret"`
	Body   string `json:"body"`
}

// ModelBackground is ModelChat on the background's share of the tokens. It
// gives way to every ModelChat, and sends nothing until its answer is whole.
// Sentinel turns the ModelChat of a background job into it.
var ModelBackground = ipc.NewStream[Background, llm.Event]("model", "background")

// LoopBriefs is the loop of standing briefs, which have a part of the share to themselves.
const LoopBriefs = "briefs"

// Background is a request of background work.
type Background struct {
	Loop    string      `json:"loop"` // its tokens are counted under this name
	Request llm.Request `json:"request"`
}

// CalendarComing returns the events with a time of day that start in a period.
var CalendarComing = ipc.NewCall[ComingPeriod, []ComingEvent]("calendar", "coming")

// A ComingPeriod is the time in which events are looked for.
type ComingPeriod struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	Zone string    `json:"zone"`
}

// A ComingEvent is one occurrence.
type ComingEvent struct {
	Key   string    `json:"key"` // changes if it is moved
	Start time.Time `json:"start"`
	Text  string    `json:"text"`
}
