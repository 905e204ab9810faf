package action

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"bailey/packages/machine"
)

// A Target is where an action goes, in its one spelling: lower case, ASCII,
// with no final dot.
type Target struct {
	Host string `json:"host"`
	Port uint16 `json:"port,omitempty"`
	To   string `json:"to,omitempty"` // within a connector: the account, and the recipients or the like
}

func (t Target) String() string {
	if t.To != "" {
		return t.Host + " " + t.To
	}
	if t.Port == 0 {
		return t.Host
	}
	return net.JoinHostPort(t.Host, strconv.Itoa(int(t.Port)))
}

var hostNames = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false), idna.VerifyDNSLength(true))

// ParseTarget reads HOST or HOST:PORT.
func ParseTarget(s string, defaultPort uint16) (Target, error) {
	host, port := s, uint64(defaultPort)
	if h, p, err := net.SplitHostPort(s); err == nil {
		host = h
		if port, err = strconv.ParseUint(p, 10, 16); err != nil || port == 0 {
			return Target{}, fmt.Errorf("%q is not a port: use a number from 1 to 65535", p)
		}
	}
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil && addr.Zone() == "" {
		return Target{Host: addr.Unmap().String(), Port: uint16(port)}, nil
	}
	name, err := hostNames.ToASCII(strings.TrimSuffix(host, "."))
	if err != nil || !utf8.ValidString(host) || name == "" || strings.HasSuffix(name, ".") || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return Target{}, fmt.Errorf("%q is not a host name: write it like api.example.com or api.example.com:8443", s)
	}
	return Target{Host: name, Port: uint16(port)}, nil
}

// OwnerTarget reads a host, a host and port, or an address as the owner types
// it. Their localhost is the computer that runs the VM.
func OwnerTarget(s string) (Target, error) {
	s, port := strings.TrimSpace(s), uint16(443)
	if u, err := url.Parse(s); err == nil && u.Host != "" {
		if s = u.Host; u.Scheme == "http" {
			port = 80
		}
	}
	t, err := ParseTarget(strings.TrimSuffix(s, "/"), port)
	if addr, _ := netip.ParseAddr(t.Host); t.Host == "localhost" || addr.IsLoopback() {
		t.Host = machine.HostName
	}
	return t, err
}

var unreachable = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),    // carriers and Tailscale
	netip.MustParsePrefix("168.63.129.16/32"), // Azure's host
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"), // routers' fake addresses
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("2001::/32"), // Teredo and 6to4 wrap any IPv4 address
	netip.MustParsePrefix("2002::/16"),
}

var (
	globalV6 = netip.MustParsePrefix("2000::/3")
	nat64    = netip.MustParsePrefix("64:ff9b::/96")
)

// Public reports whether addr may be reached without the owner naming it.
func Public(addr netip.Addr) bool {
	addr = addr.Unmap()
	if raw := addr.As16(); nat64.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(raw[12:]))
	}
	for _, p := range unreachable {
		if p.Contains(addr) {
			return false
		}
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && (addr.Is4() || globalV6.Contains(addr))
}
