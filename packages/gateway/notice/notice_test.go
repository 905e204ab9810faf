package notice

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/ipc/ipctest"
	"bailey/packages/machine"
	"bailey/packages/webpush"
)

// pushServices is busy at its first request.
type pushServices struct{ got []string }

func (p *pushServices) RoundTrip(r *http.Request) (*http.Response, error) {
	p.got = append(p.got, r.URL.Path[:2])
	return &http.Response{StatusCode: map[bool]int{true: 503, false: 201}[len(p.got) == 1], Body: http.NoBody}, nil
}

func prepared(t *testing.T, phones int) (Sender, *pushServices) {
	key, _ := webpush.NewKey()
	browser, _ := ecdh.P256().GenerateKey(rand.Reader)
	kit := api.PushKit{Key: key}
	for i := range phones {
		to := api.PushSubscription{Endpoint: fmt.Sprint("https://push.test/", i, strings.Repeat("x", 2000))}
		to.Keys.P256DH, to.Keys.Auth = base64.RawURLEncoding.EncodeToString(browser.PublicKey().Bytes()), strings.Repeat("A", 22)
		kit.Subscriptions = append(kit.Subscriptions, to)
	}
	var kept []byte
	m := ipc.NewMux()
	api.PushTargets.Handle(m, func(context.Context, ipc.None) (api.PushKit, error) { return kit, nil }, machine.Gateway)
	api.NoticePut.Handle(m, func(_ context.Context, data []byte) (ipc.None, error) { kept = data; return ipc.None{}, nil }, machine.Gateway)
	api.NoticeGet.Handle(m, func(context.Context, ipc.None) ([]byte, error) { return kept, nil }, machine.Gateway)
	web := new(pushServices)
	s := Sender{Services: ipctest.As(t, machine.Gateway, m), Unlocked: func() bool { return false }, Web: web, SentMark: t.TempDir() + "/sent"}
	if err := Prepare(t.Context(), s.Services, true); err != nil || len(kept) > api.MaxNotice {
		t.Fatalf("%d bytes, %v", len(kept), err)
	}
	return s, web
}

func TestEachPhoneIsToldOnceABoot(t *testing.T) {
	s, web := prepared(t, 2)
	err := s.Run(t.Context())
	_ = s.Run(t.Context()) // a restarted gateway
	if err != nil || !slices.Equal(web.got, []string{"/0", "/1", "/0"}) {
		t.Errorf("%v, %v", web.got, err)
	}
}

func TestAMachineThatWasUnlockedSendsNothing(t *testing.T) {
	s, web := prepared(t, 20)
	s.Unlocked = func() bool { return true }
	if err := s.Run(t.Context()); err != nil || web.got != nil {
		t.Errorf("%v, %v", web.got, err)
	}
}

func TestARemovedPhoneIsNotTold(t *testing.T) {
	s, web := prepared(t, 1)
	if err := errors.Join(Prepare(t.Context(), s.Services, false), s.Run(t.Context())); err != nil || web.got != nil {
		t.Errorf("%v, %v", web.got, err)
	}
}

func TestOnlyPublicAddressesAreDialled(t *testing.T) {
	for address, public := range map[string]bool{"93.184.215.14:443": true, "127.0.0.1:443": false, "10.0.2.2:443": false, "[fe80::1]:443": false} {
		if err := onlyPublic("tcp", address, nil); (err == nil) != public {
			t.Errorf("%s: %v", address, err)
		}
	}
}
