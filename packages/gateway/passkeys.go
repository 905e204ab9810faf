package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

const challengeLife = 5 * time.Minute

// A passkey counts only at the origin where it was made. A browser offers it to
// every port of that name, and another program may listen on one of those.
type passkey struct {
	Origin     string              `json:"origin"`
	Credential webauthn.Credential `json:"credential"`
}

// A device is the user of its own passkeys, so that an authenticator does not replace one device's with another's.

func (d *device) WebAuthnID() []byte          { return []byte(d.ID) }
func (d *device) WebAuthnName() string        { return d.Name }
func (d *device) WebAuthnDisplayName() string { return "Bailey: " + d.Name }
func (d *device) WebAuthnCredentials() (all []webauthn.Credential) {
	for _, p := range d.Passkeys {
		all = append(all, p.Credential)
	}
	return all
}

// origin is where the page says that it is. A proxy may have changed the Host.
func origin(r *http.Request) string {
	if o := r.Header.Get("Origin"); o != "" && o != "null" {
		return o
	} else if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func relyingParty(origin string) (*webauthn.WebAuthn, error) {
	u, err := url.Parse(origin)
	if err != nil || u.Hostname() == "" || net.ParseIP(u.Hostname()) != nil {
		return nil, ipc.Errorf(api.CodeNoPasskey, "a passkey needs a name, not an IP address: use the link that `bailey open` or `bailey devices pair` prints")
	}
	return webauthn.New(&webauthn.Config{
		RPID: u.Hostname(), RPDisplayName: "Bailey", RPOrigins: []string{origin},
		AuthenticatorSelection: protocol.AuthenticatorSelection{
			ResidentKey: protocol.ResidentKeyRequirementRequired, RequireResidentKey: new(true), UserVerification: protocol.VerificationRequired,
		},
		// Browsers and password managers add outputs of their own. None is used.
		ExtensionsUnsolicitedOutputPolicy: protocol.UnsolicitedOutputPolicyIgnore,
	})
}

// challenge returns the options with which a page has one of allowed, or with none any passkey, sign for a purpose.
func (s *state) challenge(origin string, allowed []protocol.CredentialDescriptor, purpose ...string) (json.RawMessage, error) {
	party, err := relyingParty(origin)
	if err != nil {
		return nil, err
	}
	options, _, err := party.BeginDiscoverableLogin(webauthn.WithChallenge(s.stamps.make(challengeLife, purpose...)), webauthn.WithAllowedCredentials(allowed))
	if err != nil {
		return nil, err
	}
	return json.Marshal(options.Response)
}

func (l *logins) passkeysAt(origin string) (list []protocol.CredentialDescriptor) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range l.devices {
		for _, p := range d.Passkeys {
			if p.Origin == origin {
				list = append(list, p.Credential.Descriptor())
			}
		}
	}
	return list
}

// passkey returns the passkey with that ID and its device, or nils. It needs l.mu.
func (l *logins) passkey(id []byte) (*passkey, *device) {
	for _, d := range l.devices {
		for _, p := range d.Passkeys {
			if bytes.Equal(p.Credential.ID, id) {
				return p, d
			}
		}
	}
	return nil, nil
}

// signer returns the device whose passkey has answered a challenge for that
// purpose, or nil. It needs s.logins.mu, and the caller saves.
func (s *state) signer(answer []byte, purpose ...string) *device {
	parsed, err := protocol.ParseCredentialRequestResponseBytes(answer)
	if err != nil {
		return nil
	}
	p, d := s.logins.passkey(parsed.RawID)
	if p == nil {
		return nil
	}
	party, err := relyingParty(p.Origin)
	if err != nil {
		return nil
	}
	challenge := parsed.Response.CollectedClientData.Challenge
	used, err := party.ValidateLogin(d, webauthn.SessionData{Challenge: challenge, UserID: d.WebAuthnID(), UserVerification: protocol.VerificationRequired}, parsed)
	if err != nil || used.Authenticator.CloneWarning || !s.stamps.spend(challenge, purpose...) {
		return nil
	}
	p.Credential = *used
	return d
}

func (s *state) passkeyChallenge(r *http.Request, _ ipc.None) (json.RawMessage, error) {
	return s.challenge(origin(r), nil, "login")
}

func (s *state) passkeyLogin(_ *http.Request, answer json.RawMessage) (api.LoginToken, error) {
	s.logins.mu.Lock()
	defer s.logins.mu.Unlock()
	d := s.signer(answer, "login")
	if d == nil {
		return api.LoginToken{}, s.logins.failed("that passkey was not accepted. If its device was revoked, pair it again, or run `bailey open`")
	}
	return s.logins.admit(d)
}

var errNoBrowser = errors.New("only a browser makes this call: run `bailey open`")

// caller returns the device that makes a call. It needs l.mu.
func (l *logins) caller(r *http.Request) (*device, error) {
	s := sessionOf(r.Context())
	if s == nil {
		return nil, errNoBrowser
	}
	if d := l.holder(s.token); d != nil {
		return d, nil
	}
	return nil, errLogin
}

func (s *state) passkeyBegin(r *http.Request, _ ipc.None) (json.RawMessage, error) {
	s.logins.mu.Lock()
	defer s.logins.mu.Unlock()
	d, err := s.logins.caller(r)
	if err != nil {
		return nil, err
	}
	party, err := relyingParty(origin(r))
	if err != nil {
		return nil, err
	}
	options, _, err := party.BeginRegistration(d)
	if err != nil {
		return nil, err
	}
	options.Response.Challenge = s.stamps.make(challengeLife, "add", d.ID, origin(r))
	return json.Marshal(options.Response)
}

// passkeyAdd needs no touch of its own, because its challenge did.
func (s *state) passkeyAdd(r *http.Request, answer json.RawMessage) (none ipc.None, _ error) {
	s.logins.mu.Lock()
	defer s.logins.mu.Unlock()
	d, err := s.logins.caller(r)
	if err != nil {
		return none, err
	}
	at := origin(r)
	party, err := relyingParty(at)
	if err != nil {
		return none, err
	}
	parsed, err := protocol.ParseCredentialCreationResponseBytes(answer)
	if err != nil {
		return none, fmt.Errorf("read the passkey: %w", err)
	}
	challenge := parsed.Response.CollectedClientData.Challenge
	made, err := party.CreateCredential(d, webauthn.SessionData{
		Challenge: challenge, UserID: d.WebAuthnID(), UserVerification: protocol.VerificationRequired, CredParams: webauthn.CredentialParametersDefault(),
	}, parsed)
	if err != nil {
		return none, fmt.Errorf("the passkey was not added: %w", err)
	}
	if known, _ := s.logins.passkey(made.ID); known != nil || !s.stamps.spend(challenge, "add", d.ID, at) {
		return none, errors.New("the passkey was not added: that took too long, or was not begun here. Try again")
	}
	// As in the authenticator, it takes the place of the device's last one there.
	d.Passkeys = append(slices.DeleteFunc(d.Passkeys, func(p *passkey) bool { return p.Origin == at }), &passkey{at, *made})
	return none, s.logins.save()
}
