package main

import (
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"bailey/image/secureboot"
	"bailey/packages/owner"
)

func secureBootCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "secure-boot DIR",
		Short: "Sign every image and update from now on, and write the certificate for the firmware to DIR",
		Args:  cobra.ExactArgs(1),
		RunE:  func(_ *cobra.Command, args []string) error { return useSecureBoot(args[0]) },
	}
}

func useSecureBoot(dir string) error {
	home, err := createHome()
	if err != nil {
		return err
	}
	fresh, err := secureboot.NewKey()
	if err := errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	if err := home.Update(func(st *owner.State) {
		if st.SecureBoot == nil {
			st.SecureBoot = fresh
		}
	}); err != nil {
		return err
	}
	key, files := home.SecureBoot, map[string]string{}
	for kind, data := range map[string][]byte{
		"cer": key.Certificate,
		"pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: key.Certificate}),
		"esl": key.SignatureList(),
	} {
		files[kind] = filepath.Join(dir, "bailey."+kind)
		if err := os.WriteFile(files[kind], data, 0o644); err != nil {
			return err
		}
	}
	return done(files, "Each image from now on is signed: write the disk, or run `%s update`. Then add %s to the firmware's db, and turn Secure Boot on.", cliName(), files["cer"])
}
