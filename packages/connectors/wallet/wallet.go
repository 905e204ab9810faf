// Package wallet makes single-use cards through Stripe Issuing, for payments
// that the money gate has passed. It holds the issuer's key and remembers
// nothing else: Sentinel's ledger knows which card is whose.
package wallet

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"bailey/packages/api"
	"bailey/packages/connectors/account"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

type wallet struct {
	book account.Book[api.WalletSetting]
	web  *http.Client
}

// New returns the connector. Only Sentinel may call it.
func New(services *ipc.Client, web *http.Client) http.Handler {
	w, mux := &wallet{web: web}, ipc.NewMux()
	w.book.Services, w.book.Try = services, w.try
	w.book.Routes(mux, api.WalletConnect)
	api.WalletIssue.Handle(mux, through(w, stripe.issue), machine.Sentinel)
	api.WalletActivate.Handle(mux, through(w, stripe.activate), machine.Sentinel)
	api.WalletStatement.Handle(mux, through(w, stripe.statement), machine.Sentinel)
	return mux
}

func (w *wallet) issuer(a *account.Account[api.WalletSetting]) stripe {
	return stripe{web: w.web, WalletSetting: a.Setting, key: account.Key(a.Password)}
}

// through does a step with the account for the card's currency.
func through[Out any](w *wallet, step func(stripe, context.Context, api.WalletCard) (Out, error)) func(context.Context, api.WalletCard) (Out, error) {
	return func(ctx context.Context, in api.WalletCard) (out Out, _ error) {
		a, err := w.book.Get(ctx, string(in.Amount.Currency))
		if err != nil {
			return out, ipc.Errorf("", "no wallet for %s can be used: %v", in.Amount.Currency, err)
		}
		if out, err = step(w.issuer(a), ctx, in); ipc.Code(err) == codeKey {
			a.Report(ctx, "Stripe refuses the wallet's key, so no card can be made or cancelled. Run `bailey connect wallet` with a new one.")
		} else if err == nil {
			a.Report(ctx, "")
		}
		return out, a.HideError(err)
	}
}

func (w *wallet) try(ctx context.Context, a *account.Account[api.WalletSetting]) error {
	if !slices.Contains([]string{"eur", "gbp", "usd"}, a.Name) {
		return errors.New("cards from Stripe Issuing are in USD, EUR or GBP: give your account's with --currency")
	}
	address, err := account.ParseURL(a.Setting.URL)
	if err != nil {
		return err
	} else if address.Scheme != "https" {
		return errors.New("the issuer's address must start with https://, as card numbers come from it")
	}
	key, err := account.ParseKey(a.Password)
	if err != nil {
		return err
	} else if !strings.HasPrefix(string(key), "rk_") && !strings.HasPrefix(string(key), "sk_") {
		return errors.New("give a restricted key of Stripe's (rk_...) or a secret one (sk_...)")
	}
	a.Password, a.Setting.URL = string(key), address.String()
	a.Setting.Cardholder, err = w.issuer(a).probe(ctx)
	return err
}
