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
	own := []netip.Addr{netip.MustParseAddr("203.0.113.99")}
	card := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}
	if err := errors.Join(checkPublic(action.Target{}, own), netlink.AddrAdd(card, &netlink.Addr{IPNet: netlink.NewIPNet(own[0].AsSlice())})); err != nil {
		t.Fatal(err)
	}
	if _, private := errors.AsType[*privateError](checkPublic(action.Target{}, own)); !private {
		t.Error("a job may reach the machine itself")
	}
}
