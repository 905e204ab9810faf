package api

import "bailey/packages/ipc"

// The owner's calls on their public profile.
var (
	ProfileGet = ipc.NewCall[ipc.None, Profile]("store", "profile.get")
	ProfileSet = ipc.NewCall[Profile, ipc.None]("store", "profile.set")
)

// A Profile is what the owner lets any site learn, and how their look-ups are released.
type Profile struct {
	Text      string `json:"text"`       // say, a city and a language
	Zone      string `json:"zone"`       // an IANA time zone; UTC if empty
	AlwaysAsk bool   `json:"always_ask"` // every brief takes a card
}
