// Package logins keeps the owner's logins for web sites in the vault, and reads
// them from password managers' exports.
package logins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"bailey/packages/api"
	"bailey/packages/connectors/account"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

const maxField = 1024 // bytes

// Origin spells an address's origin as Chromium does. With no scheme it is https.
func Origin(address string) (string, error) {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" || u.User != nil || u.Hostname() == "" || len(u.Host) > 260 ||
		strings.Trim(strings.ToLower(u.Hostname()), "abcdefghijklmnopqrstuvwxyz0123456789.-") != "" {
		return "", errors.New("its site must be an https address in plain letters, like https://www.example.com")
	}
	return "https://" + strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(u.Host), ":443"), ":"), nil
}

// Check returns a login as it is kept. Its error quotes no secret.
func Check(l api.SiteLogin) (_ api.SiteLogin, err error) {
	if l.SignIn != "" {
		if l.SignIn, err = Origin(l.SignIn); err != nil {
			return l, err
		}
	}
	switch l.Site, err = Origin(l.Site); {
	case err != nil:
	case l.User == "" || strings.ContainsFunc(l.User, unicode.IsControl) || strings.TrimSpace(l.Password) == "":
		err = errors.New("it needs a user name of one line, and a password")
	case max(len(l.User), len(l.Password), len(l.TOTP)) > maxField:
		err = fmt.Errorf("a user name, password or TOTP secret may have %d bytes", maxField)
	case l.TOTP != "":
		_, err = Code(l.TOTP, time.Now())
	}
	return l, err
}

func compare(a, b api.SiteLogin) int {
	return cmp.Or(cmp.Compare(a.Site, b.Site), cmp.Compare(a.User, b.User))
}

// A Keeper holds the logins, in order.
type Keeper struct {
	changing sync.Mutex
	stored   account.Setting[[]api.SiteLogin]
}

// Routes answers the calls about logins. It calls removed after one was, or was found to be gone.
func (k *Keeper) Routes(mux *ipc.Mux, vault *ipc.Client, removed func(context.Context, api.SiteLogin) error) {
	k.stored.Vault, k.stored.Name = vault, "-logins"
	api.LoginsAdd.Handle(mux, k.add, machine.Sentinel)
	api.LoginsRemove.Handle(mux, func(ctx context.Context, l api.SiteLogin) (ipc.None, error) {
		l.Site, _ = Origin(l.Site) // a bad one is not found
		return ipc.None{}, errors.Join(k.remove(ctx, l), removed(ctx, l))
	}, machine.Sentinel)
	api.LoginsList.Handle(mux, func(ctx context.Context, _ ipc.None) ([]api.SiteLogin, error) {
		all, err := k.all(ctx)
		for i, l := range all {
			all[i] = api.SiteLogin{Site: l.Site, User: l.User, SignIn: l.SignIn}
		}
		return all, err
	}, machine.Sentinel)
}

// all returns a copy.
func (k *Keeper) all(ctx context.Context) ([]api.SiteLogin, error) {
	stored, err := k.stored.Get(ctx)
	if stored == nil {
		return []api.SiteLogin{}, err
	}
	return append([]api.SiteLogin{}, *stored...), err
}

func (k *Keeper) find(ctx context.Context, l api.SiteLogin) ([]api.SiteLogin, int, error) {
	all, err := k.all(ctx)
	i, found := slices.BinarySearchFunc(all, l, compare)
	if err == nil && !found {
		err = errors.New("there is no such login: `bailey logins` lists them")
	}
	return all, i, err
}

// Get returns a login with its secrets.
func (k *Keeper) Get(ctx context.Context, site, user string) (api.SiteLogin, error) {
	all, i, err := k.find(ctx, api.SiteLogin{Site: site, User: user})
	if err != nil {
		return api.SiteLogin{}, err
	}
	return all[i], nil
}

func (k *Keeper) add(ctx context.Context, logins []api.SiteLogin) (none ipc.None, _ error) {
	k.changing.Lock()
	defer k.changing.Unlock()
	all, err := k.all(ctx)
	if err != nil {
		return none, err
	}
	for _, l := range logins {
		if l, err = Check(l); err != nil {
			return none, fmt.Errorf("the login was not kept: %w", err)
		}
		if i, found := slices.BinarySearchFunc(all, l, compare); found {
			all[i] = l
		} else {
			all = slices.Insert(all, i, l)
		}
	}
	return none, k.stored.Put(ctx, &all)
}

func (k *Keeper) remove(ctx context.Context, l api.SiteLogin) error {
	k.changing.Lock()
	defer k.changing.Unlock()
	all, i, err := k.find(ctx, l)
	if err != nil {
		return err
	}
	all = slices.Delete(all, i, i+1)
	return k.stored.Put(ctx, &all)
}
