package gateway

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/idna"

	"bailey/packages/api"
	"bailey/packages/durable"
	"bailey/packages/gateway/probe"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

const (
	maxAddresses     = 8
	addressesVersion = 1
)

// addresses are the names under which the owner's phone reaches the app.
type addresses struct {
	path string

	mu   sync.Mutex
	file struct {
		Version int              `json:"version"`
		List    []api.AppAddress `json:"addresses"`
	}
}

func openAddresses(path string) (*addresses, error) {
	a := &addresses{path: path}
	err := durable.ReadJSON(path, addressesVersion, &a.file)
	if errors.Is(err, durable.ErrDamaged) { // the CLI must still get in, to add them again
		a.file.List, err = nil, nil
	}
	return a, err
}

func (a *addresses) all() []api.AppAddress {
	a.mu.Lock()
	defer a.mu.Unlock()
	return append([]api.AppAddress{}, a.file.List...)
}

func (a *addresses) find(match func(api.AppAddress) bool) (api.AppAddress, bool) {
	list := a.all()
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i], true
	}
	return api.AppAddress{}, false
}

// first returns the URL for links to the app, or "".
func (a *addresses) first() string {
	found, _ := a.find(func(api.AppAddress) bool { return true })
	return found.URL
}

// change gives edit the list and the place of url in it, or -1, and keeps what it returns unless that is nil.
func (a *addresses) change(url string, edit func(list []api.AppAddress, i int) []api.AppAddress) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	next := a.file
	next.Version = addressesVersion
	if next.List = edit(slices.Clone(next.List), slices.IndexFunc(next.List, func(a api.AppAddress) bool { return a.URL == url })); next.List == nil {
		return nil
	}
	if len(next.List) > maxAddresses {
		return fmt.Errorf("the app has %d addresses already: remove one with `bailey address remove`", maxAddresses)
	}
	err := durable.WriteJSON(a.path, next)
	if err == nil {
		a.file = next
	}
	return err
}

// note records how it went at url, if that is an address.
func (a *addresses) note(url string, problem error) (noted api.AppAddress, _ error) {
	err := a.change(url, func(list []api.AppAddress, i int) []api.AppAddress {
		if i < 0 {
			return nil
		}
		if problem != nil {
			list[i].Problem = problem.Error()
		} else {
			list[i].Problem, list[i].Worked = "", time.Now()
		}
		noted = list[i]
		return list
	})
	return noted, err
}

func hostname(address string) string {
	return (&url.URL{Host: strings.TrimPrefix(address, "https://")}).Hostname()
}

// spelt returns an address as a browser spells its origin, or "" if it cannot be the app's.
func spelt(address string) string {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return ""
	}
	name, err := idna.Lookup.ToASCII(strings.TrimSuffix(u.Hostname(), "."))
	if err != nil || len(name) > 253 || !strings.Contains(name, ".") || slices.Contains(strings.Split(name, "."), "") ||
		net.ParseIP(name) != nil || name == machine.HostName || name == api.CLIServerName {
		return ""
	}
	if port := u.Port(); port != "" && port != "443" {
		name += ":" + port
	}
	return "https://" + name
}

func errNoAddress(url string) error {
	return fmt.Errorf("%.100q is not an address of the app: `bailey address` lists them", url)
}

func (s *state) listAddresses(*http.Request, ipc.None) ([]api.AppAddress, error) {
	return s.addresses.all(), nil
}

func (s *state) addAddress(r *http.Request, in api.AppAddress) (api.AppAddress, error) {
	a := api.AppAddress{URL: spelt(in.URL), ACME: in.ACME, Probe: probe.Prefix + rand.Text()}
	if a.URL == "" {
		return a, errors.New("an address looks like https://bailey.example.org, with no path. Passkeys need HTTPS and a name, not an IP address")
	}
	if u, err := url.Parse(a.ACME); a.ACME != "" && (err != nil || u.Scheme != "https" || u.Host == "") {
		return a, fmt.Errorf("an ACME directory looks like %s", api.LetsEncrypt)
	}
	err := s.addresses.change(a.URL, func(list []api.AppAddress, i int) []api.AppAddress {
		if i < 0 {
			return append(list, a)
		}
		return slices.Replace(list, i, i+1, a)
	})
	if err != nil {
		return a, err
	}
	return s.checkAddress(r, a.URL)
}

func (s *state) checkAddress(r *http.Request, url string) (api.AppAddress, error) {
	a, ok := s.addresses.find(func(a api.AppAddress) bool { return a.URL == spelt(url) })
	if !ok {
		return a, errNoAddress(url)
	}
	problem := s.certificates.obtain(a)
	if problem == nil {
		problem = probe.Check(r.Context(), s.web, a)
	}
	if r.Context().Err() != nil {
		return a, r.Context().Err()
	}
	return s.addresses.note(a.URL, problem)
}

func (s *state) removeAddress(_ *http.Request, url string) (none ipc.None, missing error) {
	err := s.addresses.change(spelt(url), func(list []api.AppAddress, i int) []api.AppAddress {
		if i < 0 {
			missing = errNoAddress(url)
			return nil
		}
		return slices.Delete(list, i, i+1)
	})
	return none, errors.Join(missing, err)
}

func (s *state) answerProbe(w http.ResponseWriter, r *http.Request) {
	if _, ok := s.addresses.find(func(a api.AppAddress) bool { return a.Probe == r.URL.Path }); !ok {
		http.NotFound(w, r)
		return
	}
	probe.Answer(w, r)
}
