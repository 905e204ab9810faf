// Package notice tells the owner's phones that the machine has come up locked.
// Sentinel and the push connector do not run then, so the gateway sends this
// one fixed message itself, to targets that it left with the vault beforehand.
package notice

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/webpush"
)

// Grace is how long a machine waits to be unlocked before it says so, and between two tries.
const Grace = time.Minute

// tries gives the network and the clock time to come right.
const tries = 30

// Prepare leaves the present targets with the vault: as many as fit. Only the
// release that wrote them can read them, so the format needs no version.
func Prepare(ctx context.Context, services *ipc.Client, subscribed bool) error {
	if !subscribed { // the push connector need not start
		old, err := api.NoticeGet.Do(ctx, services, ipc.None{})
		if len(old) > 0 {
			_, err = api.NoticePut.Do(ctx, services, nil)
		}
		return err
	}
	kit, err := api.PushTargets.Do(ctx, services, ipc.None{})
	if err != nil {
		return err
	}
	for ; ; kit.Subscriptions = kit.Subscriptions[1:] {
		data, err := json.Marshal(kit)
		if err != nil {
			return err
		}
		if len(data) <= api.MaxNotice {
			_, err = api.NoticePut.Do(ctx, services, data)
			return err
		}
	}
}

// A Sender sends the notice.
type Sender struct {
	Services *ipc.Client
	Unlocked func() bool
	Web      http.RoundTripper
	SentMark string // in memory, so that a restarted gateway sends no second notice
	Wait     time.Duration
}

// Run returns once the notice is sent, or is not needed.
func (s Sender) Run(ctx context.Context) error {
	var kit api.PushKit
	for try := range tries {
		time.Sleep(s.Wait)
		if s.Unlocked() {
			return nil
		}
		if try == 0 {
			data, err := api.NoticeGet.Do(ctx, s.Services, ipc.None{})
			if len(data) == 0 {
				return err
			}
			if err := errors.Join(json.Unmarshal(data, &kit), os.Mkdir(s.SentMark, 0o700)); err != nil {
				return err
			}
		}
		kit.Subscriptions = slices.DeleteFunc(kit.Subscriptions, func(to api.PushSubscription) bool { return s.send(ctx, kit.Key, to) })
		if len(kit.Subscriptions) == 0 {
			return nil
		}
	}
	return errors.New("no push service took it")
}

// send reports whether it is done with this target. It logs no address: the console is not encrypted.
func (s Sender) send(ctx context.Context, key []byte, to api.PushSubscription) bool {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	request, err := webpush.Request(ctx, key, to, api.Notification{Kind: "locked"})
	if err != nil {
		return true
	}
	reply, err := s.Web.RoundTrip(request)
	if err != nil {
		log.Print("the notice that the machine is locked did not reach a push service")
		return false
	}
	reply.Body.Close()
	return reply.StatusCode/100 == 2 || reply.StatusCode == http.StatusNotFound || reply.StatusCode == http.StatusGone
}

// PublicWeb reaches public addresses only, as Sentinel would.
func PublicWeb() http.RoundTripper {
	dialer := &net.Dialer{Control: onlyPublic}
	return &http.Transport{DialContext: dialer.DialContext, ForceAttemptHTTP2: true, DisableKeepAlives: true}
}

func onlyPublic(_, address string, _ syscall.RawConn) error {
	if to, err := netip.ParseAddrPort(address); err != nil || !action.Public(to.Addr()) {
		return fmt.Errorf("%s is not a public address", address)
	}
	return nil
}
