package sentinel

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log"
	"slices"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/audit"
	"bailey/packages/ipc"
	"bailey/packages/label"
	"bailey/packages/policy"
)

const maxSites = 256

// record commits a change that the owner made.
func (s *Sentinel) record(summary string, target action.Target, content string) error {
	a := action.Action{Summary: summary, Target: target, Payload: []byte(content)}
	clip(&a, whole)
	_, err := s.log.Commit(&audit.Entry{Event: audit.Changed, By: byOwner, Action: a})
	return err
}

// Record notes a change that the owner made in another part of this service.
func (s *Sentinel) Record(summary string) {
	if err := s.record(summary, action.Target{}, ""); err != nil {
		log.Print(err)
	}
}

// change records a change of the owner's, and makes it.
func (s *Sentinel) change(summary string, target action.Target, content string, apply func(*settings)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.record(summary, target, content); err != nil {
		return err
	}
	defer s.epoch.Add(1)
	return s.update(apply)
}

// Site implements action.Gate.
func (s *Sentinel) Site(t action.Target) (action.Site, bool) { return s.settings.Load().site(t) }

func (set *settings) site(t action.Target) (action.Site, bool) {
	for _, site := range set.Sites {
		if site.Target == t {
			return site, true
		}
	}
	return action.Site{}, false
}

func (set *settings) dropSite(t action.Target) {
	set.Sites = without(set.Sites, func(site action.Site) bool { return site.Target == t })
}

func (s *Sentinel) listSites(context.Context, ipc.None) ([]action.Site, error) {
	return append([]action.Site{}, s.settings.Load().Sites...), nil
}

func (s *Sentinel) addSite(_ context.Context, in api.SiteSetting) (site action.Site, err error) {
	if site.Target, err = action.OwnerTarget(in.Address); err != nil {
		return site, err
	}
	if site.CA, err = certificates(in.CA); err != nil {
		return site, err
	}
	if _, known := s.Site(site.Target); !known && len(s.settings.Load().Sites) >= maxSites {
		return site, fmt.Errorf("%d sites are named already: remove one with `bailey site remove`", maxSites)
	}
	return site, s.change("site add", site.Target, site.CA, func(set *settings) {
		set.dropSite(site.Target)
		set.Sites = with(set.Sites, site)
	})
}

// certificates returns the certificates in a PEM file, without any key that lies beside them.
func certificates(text string) (string, error) {
	var kept []byte
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err == nil {
			kept = append(kept, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: block.Bytes})...)
		}
	}
	if text != "" && (len(kept) == 0 || len(kept) > action.MaxPayload) {
		return "", errors.New("give the site's own certificate authority: a PEM file of under 64 KiB with -----BEGIN CERTIFICATE----- in it")
	}
	return string(kept), nil
}

func (s *Sentinel) removeSite(_ context.Context, address string) (action.Target, error) {
	t, err := action.OwnerTarget(address)
	if err != nil {
		return t, err
	}
	if _, ok := s.Site(t); !ok {
		return t, fmt.Errorf("%s is not a named site: `bailey site list` shows them", t)
	}
	return t, s.change("site remove", t, "", func(set *settings) { set.dropSite(t) })
}

// accountName has the port unless that is 443: another port may be another party.
func accountName(t action.Target) string {
	if t.Port == 443 {
		return t.Host
	}
	return t.String()
}

// account returns the label that t has to itself, or none.
func (set *settings) account(t action.Target) label.Set {
	if n := slices.Index(set.Accounts, accountName(t)); n >= 0 {
		return label.Account(n)
	}
	return 0
}

// Account implements action.Gate. A number is on disk before any job carries it.
func (s *Sentinel) Account(t action.Target) (label.Set, error) {
	if own := s.settings.Load().account(t); own != 0 {
		return own, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	next := *s.settings.Load()
	if own := next.account(t); own != 0 {
		return own, nil
	} else if len(next.Accounts) == label.MaxAccounts {
		return label.Accounts, nil
	}
	next.Accounts = with(next.Accounts, accountName(t))
	if err := s.write(&next); err != nil {
		return label.All, err
	}
	s.settings.Store(&next)
	return next.account(t), nil
}

func (s *Sentinel) getPolicy(context.Context, ipc.None) (string, error) {
	return s.settings.Load().Policy, nil
}

func (s *Sentinel) setPolicy(_ context.Context, text string) (int, error) {
	rules, err := policy.Parse(text)
	if err != nil {
		return 0, err
	}
	return rules.Len(), s.change("policy set", action.Target{}, text, func(set *settings) { set.Policy, set.rules = text, rules })
}

func (s *Sentinel) paused(context.Context, ipc.None) (bool, error) {
	return s.settings.Load().Paused, nil
}

// pause shuts or opens the gate, and then stops or starts the jobs behind it.
func (s *Sentinel) pause(_ context.Context, on bool) error {
	s.pausing.Lock()
	defer s.pausing.Unlock()
	summary := "resume"
	if on {
		summary = "pause"
	}
	err := s.change(summary, action.Target{}, "", func(set *settings) { set.Paused = on })
	_, unfrozen := api.Freeze.Do(s.ctx, s.client, on) // whether or not the owner hangs up
	if err == nil && unfrozen != nil {
		return fmt.Errorf("the gate has followed, but the jobs have not (%w): run `bailey %s` again", unfrozen, summary)
	}
	return err
}
