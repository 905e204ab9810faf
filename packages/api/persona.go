package api

import "bailey/packages/ipc"

// The owner's calls on how the agent appears in the app.
var (
	PersonaGet = ipc.NewCall[ipc.None, Persona]("store", "persona.get")
	PersonaSet = ipc.NewCall[Persona, ipc.None]("store", "persona.set")
)

// A Persona is the agent's name and picture.
type Persona struct {
	Name    string `json:"name"`    // as IDENTITY.md gives it
	Picture int    `json:"picture"` // which of the app's Pictures, from 0
}

// Pictures is how many the app has.
const Pictures = 8
