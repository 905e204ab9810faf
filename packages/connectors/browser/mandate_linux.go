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
	case "type": // a page can act on any key, and a line break can submit a form
		if m.stage != anonymous {
			return errNeedsCard
		}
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
	case m.stage == anonymous, m.stage == entering && in.Verb == "fill" && in.Text == "code":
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

// What a card says before any words of the errand's or the site's.
const (
	mayOrder = "Signed in as you, this may change your account, or place an order on a card that the site holds. " +
		"No budget would check that order, and the ledger would not have it. If the site asks \"Are you sure?\" in a dialog, the answer is yes."
	mayRepeat = " If you allow it more than once, the errand can send anything in this field, and so submit its form, without asking."
)

// card describes a step, unless no card can allow it.
func (m *mandate) card(ctx context.Context, in api.BrowserStep, page driver.Page) (_ api.Effect, err error) {
	var f driver.Facts
	if in.Verb != "go" {
		if f, err = m.examine(ctx, in); err != nil {
			return api.Effect{}, err
		}
	}
	return m.describe(in, f, page)
}

// describe lets a grant cover only the messages of one field of one page.
func (m *mandate) describe(in api.BrowserStep, f driver.Facts, page driver.Page) (api.Effect, error) {
	e := api.Effect{To: m.login.Site, Once: true, Text: mayOrder}
	element := fmt.Sprintf("the %s %q of %s", f.Role, f.Name, clip.Line(f.Origin, 300))
	switch {
	case in.Verb == "go":
		e.Summary, e.Text = "Open an address, signed in to "+m.login.Site, mayOrder+"\n\n"+in.URL
		return e, nil
	case in.Verb == "click":
		e.Summary = "Click " + element
	case in.Verb == "select":
		e.Summary, e.Text = "Choose in "+element, mayOrder+"\n\n"+in.Text
	case in.Verb == "fill":
		e.Summary = fmt.Sprintf("Send your stored %s in %s", in.Text, element)
	case in.Verb == "type" && in.Submit:
		e.Summary, e.Text = "Send this in "+element, mayOrder+mayRepeat+"\n\n"+in.Text
		e.To, e.Once = fmt.Sprintf("%s on %s as %s", element, page.URL, m.login.User), false
	case in.Verb == "type":
		e.Summary, e.Text = "Type this, which may send it, in "+element, mayOrder+"\n\n"+in.Text
	default:
		return e, errors.New("that step needs no card")
	}
	e.Text += fmt.Sprintf("\n\nIt is number %d on this page, in the site's words:\n%s\n\n%s", in.Ref, page.URL, clip.Middle(page.Text, maxShown))
	return e, nil
}
