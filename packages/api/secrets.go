package api

import (
	"time"

	"bailey/packages/action"
	"bailey/packages/ipc"
)

// The owner's calls about secrets.
var (
	SecretAdd    = ipc.NewCall[NewSecret, Secret]("sentinel", "secret.add") // the same name and host keeps its placeholder
	SecretList   = ipc.NewCall[ipc.None, []Secret]("sentinel", "secret.list")
	SecretRemove = ipc.NewCall[string, ipc.None]("sentinel", "secret.remove")
)

// The vault's side of them, open to Sentinel only.
var (
	CredentialAdd     = ipc.NewCall[NewSecret, Secret]("vault", "credential.add")
	CredentialList    = ipc.NewCall[ipc.None, []Credential]("vault", "credential.list")
	CredentialRemove  = ipc.NewCall[string, ipc.None]("vault", "credential.remove")
	CredentialRefresh = ipc.NewCall[string, ipc.None]("vault", "credential.refresh") // does nothing unless it is Stale
)

// Tunnel connects a service that has no network to its own host; see package tunnel.
var Tunnel = ipc.Endpoint{Service: "sentinel", Name: "tunnel"}

// Places are where a placeholder is swapped, besides the usual credential
// headers and query parameters.
type Places struct {
	Headers []string `json:"headers,omitempty"`
	Query   []string `json:"query,omitempty"`
	Fields  []string `json:"fields,omitempty"` // of a form or JSON body; a.b is b inside a
	Only    bool     `json:"only,omitempty"`   // and not in the usual places
}

// A NewSecret is a credential as the owner gives it.
type NewSecret struct {
	Name  string `json:"name"`
	Host  string `json:"host"`  // HOST, HOST:PORT or an https address
	Value string `json:"value"` // with OAuth, the refresh token
	Places
	OAuth *OAuth `json:"oauth,omitempty"`
}

// OAuth says where a refresh token is exchanged for access tokens.
type OAuth struct {
	TokenURL     string `json:"token_url"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret,omitempty"`
}

// A Secret is what may be known of a credential outside Sentinel and the vault.
type Secret struct {
	Name        string        `json:"name"`
	Target      action.Target `json:"target"`
	Placeholder string        `json:"placeholder"`
	Places
	TokenURL string `json:"token_url,omitempty"`
}

// A Credential is a secret with its real value.
type Credential struct {
	Secret
	Value   string    `json:"value"`
	Former  []string  `json:"former,omitempty"` // earlier values, which may still work
	Renewal time.Time `json:"renewal,omitzero"` // when an access token is to be refreshed
}

// Stale reports whether c needs a new access token.
func (c *Credential) Stale() bool { return c.TokenURL != "" && !time.Now().Before(c.Renewal) }
