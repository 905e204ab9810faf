package image

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"bailey/packages/machine"
)

// addRoots writes the certificates that the appliance trusts: Mozilla's, and the config's own.
func addRoots(ctx context.Context, t tree, c *Config) error {
	dir, err := unpacked(ctx, c.Roots)
	if err != nil {
		return err
	}
	files, err := fs.Glob(os.DirFS(dir), "usr/share/ca-certificates/mozilla/*.crt")
	if err != nil || len(files) == 0 {
		return fmt.Errorf(`%s has no root certificates: correct "Roots" in config.json`, c.Roots)
	}
	var bundle []byte
	for _, file := range files {
		cert, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			return err
		}
		bundle = append(append(bundle, cert...), '\n')
	}
	for _, file := range c.ExtraRoots {
		certs, err := readCertificates(file)
		if err != nil {
			return fmt.Errorf("the extra root %s: %w", file, err)
		}
		bundle = append(bundle, certs...)
	}
	return t.write(machine.RootsFile, bundle, 0o644)
}

// readCertificates takes only the certificates of a PEM file: the image is
// not encrypted, and such a file often holds the private key too.
func readCertificates(file string) (certs []byte, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return nil, err
		}
		certs = append(certs, pem.EncodeToMemory(block)...)
	}
	if certs == nil {
		return nil, errors.New("it holds no PEM certificate")
	}
	return certs, nil
}
