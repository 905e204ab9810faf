package browser

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"golang.org/x/net/publicsuffix"

	"bailey/packages/api"
	"bailey/packages/connectors/browser/logins"
)

// checkFill says why a secret may not go in a field, if it may not.
func (m *mandate) checkFill(what string, at scene) error {
	switch {
	case !m.own(at.Element.Origin) || !m.own(at.Page.Origin):
		return fmt.Errorf("nothing was filled: the login is only for %s", m.login.Site)
	case what == "password" && !at.Element.Password:
		return errors.New("nothing was filled: that is no password field")
	case what == "code" && m.login.TOTP == "":
		return errors.New(`nothing was filled: this login has no one-time codes. For one that the site mails, fill "mailed"`)
	case what != "user" && what != "password" && what != "code" && what != "mailed":
		return errors.New(`fill takes the text "user", "password", "code" or "mailed"`)
	}
	return nil
}

// fill enters a part of the login. Unless the owner approved the step, only
// requests that carry the secret pass: the page that follows cannot order.
func (m *mandate) fill(ctx context.Context, f form, approved bool) (err error) {
	in, origin := f.Step, f.Scene.Element.Origin
	secret := f.Mailed.Code
	switch in.Text {
	case "user":
		return m.Type(ctx, in.Ref, m.login.User, in.Submit)
	case "password":
		secret, m.stage = m.login.Password, max(m.stage, entering)
	case "code":
		secret, err = logins.Code(m.login.TOTP, time.Now())
	}
	if err == nil && !approved {
		wire := api.Wire{Carrying: []string{secret}}
		if origin != m.login.Site { // the sign-in page posts its result to the site
			wire.Carrying = append(wire.Carrying, "Origin: "+origin)
		}
		err = m.setWire(ctx, wire)
	}
	if err != nil {
		return err
	}
	return m.Fill(ctx, in.Ref, origin, secret, true)
}

// mailed finds the code that the site at origin has just sent. Its error tells nothing of the mailbox.
func (m *mandate) mailed(ctx context.Context, origin string) (api.MailedCode, error) {
	domain, err := publicsuffix.EffectiveTLDPlusOne(hostOf(origin))
	if err != nil {
		return api.MailedCode{}, err
	}
	code, err := api.MailCode.Do(ctx, m.broker.book.Services, domain)
	if err != nil {
		return code, fmt.Errorf("no connected mailbox has a new code from %s: wait and try again, or use handover", domain)
	}
	return code, nil
}

func hostOf(origin string) string {
	u, err := url.Parse(origin)
	if err != nil {
		return ""
	}
	return u.Hostname()
}
