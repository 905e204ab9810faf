package tunnel

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"bailey/packages/action"
	"bailey/packages/machine"
)

// TLSConfig returns how a site is verified: by its own CA if it has one, or
// else by roots. Nil roots are the system's, which is machine.RootsFile.
func TLSConfig(site action.Site, roots *x509.CertPool) *tls.Config {
	return &tls.Config{
		ServerName:                  site.Target.Host,
		DynamicRecordSizingDisabled: true,
		InsecureSkipVerify:          true, // VerifyConnection does it, with two pools and several names
		VerifyConnection: func(state tls.ConnectionState) error {
			leaf := state.PeerCertificates[0]
			opts := x509.VerifyOptions{Intermediates: x509.NewCertPool()}
			for _, cert := range state.PeerCertificates[1:] {
				opts.Intermediates.AddCert(cert)
			}
			if site.CA != "" && vouches(site, leaf, opts) {
				return nil
			}
			opts.Roots, opts.DNSName = roots, site.Target.Host
			if _, err := leaf.Verify(opts); err != nil {
				return fmt.Errorf("%w; if the site has its own CA, the owner can run `bailey site add %s --ca FILE`", err, site.Target)
			}
			return nil
		},
	}
}

// vouches reports whether the site's own CA stands for leaf.
func vouches(site action.Site, leaf *x509.Certificate, opts x509.VerifyOptions) bool {
	opts.Roots = x509.NewCertPool()
	opts.Roots.AppendCertsFromPEM([]byte(site.CA))
	chains, err := leaf.Verify(opts)
	if err != nil {
		return false
	}
	named := func(name string) bool {
		opts.DNSName = name
		_, err := leaf.Verify(opts)
		return err == nil
	}
	pinned := len(chains[0]) == 1 // the owner gave this very certificate, so its names do not matter
	return pinned || named(site.Target.Host) || site.Target.Host == machine.HostName && (named("localhost") || named("127.0.0.1"))
}
