package api

import (
	"bailey/packages/ipc"
	"bailey/packages/job"
)

// BrowserPack is the pack that holds Chromium.
const BrowserPack = "browser"

// Calls of the browser connector. An errand has one browser, for as long as it keeps BrowserOpen open.
var (
	BrowserConnect = NewConnect[ipc.None]("browser")
	BrowserOpen    = ipc.NewStream[ipc.None, ipc.None]("browser", "open") // one event, when it is ready
	BrowserDo      = ipc.NewCall[BrowserStep, string]("browser", "do")    // returns a part of the page's snapshot
)

// A BrowserStep is one verb: go, click, type, select, scroll, wait or read.
type BrowserStep struct {
	Verb   string `json:"verb"`
	URL    string `json:"url,omitempty"`
	Ref    int    `json:"ref,omitempty"`    // an element's number in a snapshot
	Text   string `json:"text,omitempty"`   // to type, to select or to wait for
	Submit bool   `json:"submit,omitempty"` // press Enter after typing
	Part   int    `json:"part,omitempty"`   // of the snapshot, from 1
}

// FromJob is a call's argument with Sentinel's word on who made it.
type FromJob[In any] struct {
	Job job.Info `json:"job"`
	In  In       `json:"in"`
}
