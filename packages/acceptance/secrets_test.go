package acceptance

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	"bailey/packages/testworld"
)

func TestOwnerAddsListsAndRemovesSecrets(t *testing.T) {
	a, key := testworld.Native(t), "a+b/c&d="+marker()
	site := testworld.Serve(t, "places.test", testworld.Text("it was "+key))
	placeholder := strings.TrimSpace(a.Pipe(t, key+"\r\n", "secret", "add", "shop", "--host", "places.test", "--header", "x-shop"))
	a.Restart(t)
	wantText(t, a.Run(t, "secret", "list"), "places.test:443", placeholder, "the usual, header X-Shop")
	fetch := "fetch -H 'X-Shop: " + placeholder + "' https://places.test/"
	wantText(t, a.Shell(t, fetch).Output(), "it was "+placeholder)

	a.Run(t, "secret", "remove", "shop")
	a.Shell(t, fetch).Output()
	if got := site.Requests(); len(got) != 2 || got[0].Header.Get("X-Shop") != key || got[1].Header.Get("X-Shop") != placeholder {
		t.Errorf("the server got %+v", got)
	}
	wantText(t, a.Run(t, "secret", "list", "--json"), "[]")
	wantText(t, a.Try(t, "secret", "remove", "shop").Stderr, "bailey secret list")
	wantText(t, a.Try(t, "secret", "add", "shop").Stderr, "--host")
}

func TestTheMachinesOwnPublicAddressCountsAsPrivate(t *testing.T) {
	a, own := testworld.Native(t), netip.MustParseAddr("203.0.113.99")
	card := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "own0"}, PeerName: "own1"}
	must(t, netlink.LinkAdd(card))
	defer func() { must(t, netlink.LinkDel(card)) }()
	must(t, netlink.AddrAdd(card, &netlink.Addr{IPNet: netlink.NewIPNet(own.AsSlice())}))
	testworld.Resolve("itself.test", own)
	wantText(t, a.Shell(t, "fetch http://itself.test/ 2>&1; true").Output(), "bailey site add itself.test:80")
}
