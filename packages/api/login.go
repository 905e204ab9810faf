package api

import (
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

// CodeLogin says that the caller is not logged in.
const CodeLogin = "login"

var (
	// GatewayStatus answers anyone, also while the machine is locked.
	GatewayStatus = ipc.NewCall[ipc.None, LockState]("gateway", "status")
	// LoginCode gives the CLI a code that logs one browser in.
	LoginCode = ipc.NewCall[ipc.None, OneTimeCode]("gateway", "login.code")
	// Login trades a code for a token, which is then sent as "Authorization: Bearer".
	Login = ipc.NewCall[OneTimeCode, LoginToken]("gateway", "login")
	// Logout ends the token that it is sent with. From the CLI it ends every token.
	Logout = ipc.NewCall[ipc.None, ipc.None]("gateway", "logout")
)

// LockState is all that a stranger learns.
type LockState struct {
	Locked bool `json:"locked"`
}

// A OneTimeCode works once, for a short time.
type OneTimeCode struct {
	Code string `json:"code"`
}

// A LoginToken is a browser's login.
type LoginToken struct {
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
}
