package signin

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"golang.org/x/oauth2"

	"bailey/packages/api"
)

// Link signs the owner in to Stripe Link at address, by OAuth 2's device flow
// (RFC 8628). show tells them where to go, and the phrase to give there.
func Link(ctx context.Context, address, clientID string, show func(address, phrase string)) (*api.OAuth2, error) {
	if err := Secure(address); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	config := oauth2.Config{ClientID: clientID, Endpoint: oauth2.Endpoint{
		DeviceAuthURL: address + "/device/code", TokenURL: address + "/device/token", AuthStyle: oauth2.AuthStyleInParams,
	}}
	device, err := config.DeviceAuth(ctx, oauth2.SetAuthURLParam("scope", "userinfo:read payment_methods.agentic"),
		oauth2.SetAuthURLParam("client_hint", "Bailey"), oauth2.SetAuthURLParam("connection_label", "Bailey"))
	if _, unreached := errors.AsType[*url.Error](err); unreached {
		return nil, fmt.Errorf("reach Link: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("no sign-in began, so check the client ID: %.300q", err.Error())
	}
	show(device.VerificationURI, device.UserCode)
	token, err := config.DeviceAccessToken(ctx, device)
	if err != nil {
		return nil, fmt.Errorf("the sign-in was refused or ran out, so run the command again: %.300q", err.Error())
	}
	return kept(&config, token), nil
}
