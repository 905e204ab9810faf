package egress

import (
	"errors"
	"net/netip"
	"runtime"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"bailey/packages/action"
)

func TestTheMachinesOwnPublicAddressCountsAsPrivate(t *testing.T) {
	runtime.LockOSThread() // for good: the thread ends with the test, and its namespace too
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		t.Fatalf("run `make test`, which may make namespaces: %v", err)
	}
	card := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}
	for _, c := range []struct{ own, refused, allowed string }{
		{"203.0.113.99/24", "203.0.113.99", "203.0.113.98"},
		{"2001:db8:0:1::99/64", "2001:db8:0:1::1", "2001:db8:0:2::1"},
	} {
		check := func(addr string) error { return checkPublic(action.Target{}, []netip.Addr{netip.MustParseAddr(addr)}) }
		own, err := netlink.ParseAddr(c.own)
		if err := errors.Join(err, check(c.refused), netlink.AddrAdd(card, own), check(c.allowed)); err != nil {
			t.Fatal(err)
		}
		if _, private := errors.AsType[*privateError](check(c.refused)); !private {
			t.Errorf("from %s a job may reach %s", c.own, c.refused)
		}
	}
}
