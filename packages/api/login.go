package api

import (
	"encoding/json"
	"time"

	"bailey/packages/ipc"
)

// Names in the gateway's TLS handshake.
const (
	// CLIServerName asks the gateway to ask for a client certificate. Browsers are never asked.
	CLIServerName = "cli.bailey.invalid"
	// LockedName is the subject of the throw-away certificate of a locked gateway.
	LockedName = "Bailey (locked)"
)

// Codes with which the gateway refuses a browser.
const (
	CodeLogin = "login" // the caller is not logged in
	// CodeTouch says that the call needs a passkey touch. The refusal's "options" are for
	// navigator.credentials.get. Repeat the call byte for byte, with TouchHeader.
	CodeTouch = "touch"
	// CodeNoPasskey says that the call needs a touch, and that no passkey was made at this address.
	CodeNoPasskey = "no-passkey"
)

// Headers with which a browser proves more than its token does.
const (
	TouchHeader = "Bailey-Touch" // the credential's JSON, on one line; good for one call
	SetupHeader = "Bailey-Setup" // LoginToken.Setup
)

var (
	// GatewayStatus answers anyone, also while the machine is locked.
	GatewayStatus = ipc.NewCall[ipc.None, LockState]("gateway", "status")
	// LoginCode gives the CLI a code that logs one browser in.
	LoginCode = ipc.NewCall[ipc.None, OneTimeCode]("gateway", "login.code")
	// Login trades a code for a token, which is then sent as "Authorization: Bearer".
	Login = ipc.NewCall[OneTimeCode, LoginToken]("gateway", "login")
	// Logout ends the token that it is sent with. From the CLI it revokes every device.
	Logout = ipc.NewCall[ipc.None, ipc.None]("gateway", "logout")

	// PasskeyChallenge gives anyone the options for navigator.credentials.get.
	PasskeyChallenge = ipc.NewCall[ipc.None, json.RawMessage]("gateway", "passkey.challenge")
	// PasskeyLogin trades the credential's JSON for a token of the device that made the passkey.
	PasskeyLogin = ipc.NewCall[json.RawMessage, LoginToken]("gateway", "passkey.login")
	// PasskeyBegin returns the options for navigator.credentials.create. It needs a touch or the set-up key.
	PasskeyBegin = ipc.NewCall[ipc.None, json.RawMessage]("gateway", "passkey.begin")
	// PasskeyAdd takes the new credential's JSON.
	PasskeyAdd = ipc.NewCall[json.RawMessage, ipc.None]("gateway", "passkey.add")

	// Devices lists the devices, oldest first.
	Devices = ipc.NewCall[ipc.None, []Device]("gateway", "devices")
	// DeviceRevoke takes an ID, and ends that device's tokens, passkeys, open calls, links and pushes.
	DeviceRevoke = ipc.NewCall[string, ipc.None]("gateway", "devices.revoke")
	// DevicePair takes an AppAddress's URL, or "" for the first, and returns a link that logs one phone in there.
	DevicePair = ipc.NewCall[string, Pairing]("gateway", "devices.pair")
)

// LockState is all that a stranger learns.
type LockState struct {
	Locked bool `json:"locked"`
}

// A OneTimeCode works once, for a short time.
type OneTimeCode struct {
	Code string `json:"code"`
	Name string `json:"name,omitempty"` // for Login: the new device's; guessed from its User-Agent if empty
}

// A LoginToken is a browser's login.
type LoginToken struct {
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
	// Setup comes with a login by code. For 30 minutes it stands in for a touch, except on
	// a card. A page keeps it in memory only, so that it is not stolen with the token.
	Setup string `json:"setup,omitempty"`
}

// A Device is a browser that was logged in by a code, with all that log in by its passkeys.
type Device struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Added    time.Time `json:"added"`
	Seen     time.Time `json:"seen"`              // to the hour
	Passkeys []string  `json:"passkeys"`          // the origin of each
	Push     bool      `json:"push"`              // it gets notifications
	Current  bool      `json:"current,omitempty"` // it made this call
}

// A Pairing is a link to open on the phone. It works once.
type Pairing struct {
	URL     string    `json:"url"`
	QR      []byte    `json:"qr"` // URL as a PNG picture
	Expires time.Time `json:"expires"`
}
