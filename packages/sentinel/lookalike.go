package sentinel

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
	"golang.org/x/text/unicode/norm"

	"bailey/packages/action"
)

// wellKnown are sites that are worth imitating, whoever the owner is.
var wellKnown = []string{
	"amazon.com", "anthropic.com", "apple.com", "dropbox.com", "facebook.com", "github.com", "gmail.com", "google.com", "icloud.com",
	"instagram.com", "microsoft.com", "openai.com", "outlook.com", "paypal.com", "stripe.com", "whatsapp.com", "wikipedia.org",
}

// knownHosts lists the hosts that the owner would recognise.
func (set *settings) knownHosts() []string {
	hosts := slices.Clone(wellKnown)
	for _, site := range set.Sites {
		hosts = append(hosts, site.Target.Host)
	}
	for _, g := range set.Grants {
		hosts = append(hosts, g.Target.Host)
	}
	for _, name := range set.Accounts {
		t, _ := action.ParseTarget(name, 0) // it was made from a target
		hosts = append(hosts, t.Host)
	}
	return hosts
}

// hostWarnings says in what ways host may not be what it seems.
func hostWarnings(host string, known []string) (warnings []string) {
	own := domain(host)
	if own == "" {
		return nil
	}
	if drawn := unicodeName(host); drawn != host {
		warnings = append(warnings, fmt.Sprintf("The name %s is punycode for %s, whose letters may only look like those of another name.", host, line(drawn)))
	}
	if slices.ContainsFunc(known, func(other string) bool { return domain(other) == own }) {
		return warnings
	}
	for _, other := range known {
		if other = domain(other); other != "" && imitates(host, own, other) {
			return append(warnings, fmt.Sprintf("This looks like %s, but it is another site: %s.", other, own))
		}
	}
	return warnings
}

// domain returns the part of host that someone registered, or "" if it has none.
func domain(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return ""
	}
	name, _ := publicsuffix.EffectiveTLDPlusOne(host)
	return name
}

func unicodeName(host string) string {
	name, _ := idna.Punycode.ToUnicode(host) // leaves a bad label as it is
	return name
}

// imitates reports whether host, of the domain own, could be taken for the domain other.
func imitates(host, own, other string) bool {
	const short = 9 // among shorter names, one letter's difference is chance
	a, b := skeleton(own), skeleton(other)
	return a == b || len(b) >= short && oneSlip(a, b) || strings.Contains("."+skeleton(host), "."+b+".")
}

// lookalikes maps letters to the Latin ones that they are drawn like.
var lookalikes = strings.NewReplacer(strings.Fields(`
	0 o  1 l  i l  5 s  rn m  vv w  - .  ı l  ɡ g  ł l  ø o
	а a  с c  ԁ d  е e  һ h  і l  ј j  к k  ӏ l  м m  о o  р p  ԛ q  ѕ s  т t  у y  ԝ w  х x
	α a  ε e  ι l  κ k  ν v  ο o  ρ p  τ t  υ u  χ x`)...)

// skeleton spells alike the names that look alike.
func skeleton(name string) string {
	return lookalikes.Replace(strings.Map(func(r rune) rune {
		if unicode.IsMark(r) {
			return -1
		}
		return r
	}, norm.NFKD.String(unicodeName(name))))
}

// oneSlip reports whether a and b differ by one letter, or by two that changed places.
func oneSlip(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && b == a[1:]+a[:1]
}
