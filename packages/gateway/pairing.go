package gateway

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"rsc.io/qr"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
)

func (s *state) loginCode(*http.Request, ipc.None) (api.OneTimeCode, error) {
	code, _ := s.logins.newCode()
	return api.OneTimeCode{Code: code}, nil
}

func (s *state) pair(_ *http.Request, url string) (api.Pairing, error) {
	a, ok := s.addresses.find(func(a api.AppAddress) bool { return url == "" || a.URL == spelt(url) })
	if !ok {
		return api.Pairing{}, errors.New("a phone needs an address of the app: add it first, in the app or with `bailey address add`")
	}
	code, t := s.logins.newCode()
	link := a.URL + "/#login=" + code
	picture, err := qr.Encode(link, qr.M)
	if err != nil {
		return api.Pairing{}, err
	}
	return api.Pairing{URL: link, QR: picture.PNG(), Expires: t.Expires}, nil
}

func (s *state) login(r *http.Request, in api.OneTimeCode) (api.LoginToken, error) {
	token, err := s.logins.redeem(in.Code, cmp.Or(clip.Line(in.Name, 64), guessName(r.UserAgent())))
	if err != nil {
		return api.LoginToken{}, err
	}
	token.Setup = base64url.EncodeToString(s.stamps.make(setupLife, "setup", s.logins.hash(token.Token)))
	_, err = s.addresses.note(origin(r), nil)
	return token, err
}

func (s *state) logout(r *http.Request, none ipc.None) (ipc.None, error) {
	defer s.courier.Sync(context.WithoutCancel(r.Context()))
	if browser := sessionOf(r.Context()); browser != nil {
		return none, s.logins.end(browser.token)
	}
	return none, s.logins.revokeAll()
}

func (s *state) revoke(r *http.Request, id string) (ipc.None, error) {
	defer s.courier.Sync(context.WithoutCancel(r.Context()))
	return ipc.None{}, s.logins.revoke(id)
}

func (s *state) listDevices(r *http.Request, _ ipc.None) ([]api.Device, error) {
	list, browser, accounts := s.logins.list(), sessionOf(r.Context()), s.courier.PushAccounts()
	for i, d := range list {
		list[i].Current = browser != nil && browser.device == d.ID
		list[i].Push = slices.ContainsFunc(accounts, func(name string) bool { return strings.HasPrefix(name, d.ID+".") })
	}
	return list, nil
}

func (s *state) subscribe(r *http.Request, in api.PushSubscription) (ipc.None, error) {
	browser := sessionOf(r.Context())
	if browser == nil {
		return ipc.None{}, errNoBrowser
	}
	return ipc.None{}, s.courier.Subscribe(r.Context(), loginName(browser.device, browser.token), in)
}

func (s *state) unsubscribe(r *http.Request, none ipc.None) (ipc.None, error) {
	browser := sessionOf(r.Context())
	if browser == nil {
		return none, errNoBrowser
	}
	return none, s.courier.Unsubscribe(r.Context(), loginName(browser.device, browser.token))
}
