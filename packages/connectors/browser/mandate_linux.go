package browser

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/connectors/browser/driver"
	"bailey/packages/connectors/browser/logins"
	"bailey/packages/ipc"
)

// maxShown is how much of a page a card has.
const maxShown = 48 << 10

// A stage is how far a browser has come. It only grows.
type stage int

const (
	anonymous stage = iota // the profile is fresh, so the site holds nothing of the owner's for it
	entering               // the last step gave the password, and the site may want a code
	signedIn
)

// A mandate bounds what an errand does with a login. It never judges a button by its text.
type mandate struct {
	*driver.Browser
	login api.SiteLogin
	stage stage
}

var errNeedsCard = ipc.Errorf(api.CodeNeedsCard, "the owner must approve that step")

// unasked does a step if the mandate plainly covers it.
func (m *mandate) unasked(ctx context.Context, in api.BrowserStep) error {
	switch in.Verb {
	case "read", "wait", "scroll":
		return verb(ctx, m.Browser, in)
	case "go": // any other address is the errand's own words, which a redirect could carry off
		if strings.TrimSuffix(in.URL, "/") != m.login.Site {
			return errNeedsCard
		}
		return m.do(ctx, in)
	}
	f, err := m.examine(ctx, in)
	switch {
	case err != nil:
		return err
	case f.Origin != m.login.Site || m.Seen().Origin != m.login.Site:
		return errNeedsCard
	case m.stage == anonymous && in.Verb == "type" && f.Password: // a password from the brief signs in too
		m.stage = signedIn
		return verb(ctx, m.Browser, in)
	case m.stage == anonymous, m.stage == entering && in.Verb == "fill" && in.Text == "code", in.Verb == "type" && !in.Submit:
		return m.do(ctx, in)
	case in.Verb == "click" && strings.HasPrefix(f.Link, m.login.Site+"/"): // it is fetched, so that no handler runs
		return m.do(ctx, api.BrowserStep{Verb: "go", URL: f.Link})
	}
	return errNeedsCard
}

// approved does a step that the owner allowed, which may have signed in by other means.
func (m *mandate) approved(ctx context.Context, in api.BrowserStep) error {
	m.stage = signedIn
	if in.Verb != "go" {
		if _, err := m.examine(ctx, in); err != nil {
			return err
		}
	}
	return m.do(ctx, in)
}

// examine refuses what no card can allow.
func (m *mandate) examine(ctx context.Context, in api.BrowserStep) (driver.Facts, error) {
	f, err := m.Examine(ctx, in.Ref)
	switch {
	case err != nil || in.Verb != "fill":
		return f, err
	case f.Origin != m.login.Site || m.Seen().Origin != m.login.Site:
		return f, fmt.Errorf("nothing was filled: the login is only for %s", m.login.Site)
	case in.Text == "password" && !f.Password:
		return f, errors.New("nothing was filled: that is no password field")
	case in.Text == "code" && m.login.TOTP == "":
		return f, errors.New("nothing was filled: this login has no one-time codes")
	case in.Text != "user" && in.Text != "password" && in.Text != "code":
		return f, errors.New(`fill takes the text "user", "password" or "code"`)
	}
	return f, nil
}

func (m *mandate) do(ctx context.Context, in api.BrowserStep) error {
	if m.stage == entering {
		m.stage = signedIn
	}
	switch {
	case in.Verb != "fill":
		return verb(ctx, m.Browser, in)
	case in.Text == "user":
		return m.Type(ctx, in.Ref, m.login.User, in.Submit)
	case in.Text == "password":
		m.stage = max(m.stage, entering)
		return m.Fill(ctx, in.Ref, m.login.Site, m.login.Password, true)
	}
	m.stage = signedIn
	code, err := logins.Code(m.login.TOTP, time.Now())
	if err != nil {
		return err
	}
	return m.Fill(ctx, in.Ref, m.login.Site, code, true)
}

// card describes a step. A grant can cover only the messages of one field of one page.
func (m *mandate) card(ctx context.Context, in api.BrowserStep, page driver.Page) (api.Effect, error) {
	e := api.Effect{To: m.login.Site, Once: true}
	if in.Verb == "go" {
		e.Summary, e.Text = "Open an address, signed in to "+m.login.Site, in.URL
		return e, nil
	}
	f, err := m.examine(ctx, in)
	if err != nil {
		return e, err
	}
	element := fmt.Sprintf("the %s %q of %s", f.Role, f.Name, clip.Line(f.Origin, 300))
	switch in.Verb {
	case "click":
		e.Summary = "Click " + element
	case "select":
		e.Summary, e.Text = "Choose in "+element, in.Text
	case "fill":
		e.Summary = fmt.Sprintf("Send your stored %s in %s", in.Text, element)
	case "type":
		e.Summary, e.Text = "Send this in "+element, in.Text
		e.To, e.Once = fmt.Sprintf("%s on %s as %s", element, page.URL, m.login.User), false
	default:
		return e, errors.New("that step needs no card")
	}
	e.Text = fmt.Sprintf("%s\n\nSigned in as you, this may place an order or change your account. It is number %d on this page, in the site's words:\n%s\n\n%s",
		e.Text, in.Ref, page.URL, clip.Middle(page.Text, maxShown))
	e.Text = strings.TrimLeft(e.Text, "\n")
	return e, nil
}
