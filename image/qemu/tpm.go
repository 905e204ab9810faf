package qemu

import (
	"context"
	"fmt"
	"os"
	"os/exec"
)

// The TPM ends when QEMU does.
var tpmArguments = []string{"socket", "--tpm2", "--tpmstate", "dir=" + tpmDir + ",mode=0600", "--ctrl", "type=unixio,clientfd=3", "--terminate"}

// makeTPM manufactures the TPM, once. It has only a SHA-256 bank: the firmware
// hashes the whole image for each bank, which takes seconds under emulation.
func (vm VM) makeTPM(ctx context.Context) error {
	if _, err := os.Stat(vm.TPMDir()); err == nil {
		return nil
	}
	const partial = tpmDir + ".new"
	if err := os.MkdirAll(vm.path(partial), 0o700); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "swtpm_setup", "--tpm2", "--tpmstate", partial, "--pcr-banks", "sha256", "--overwrite", "--config", os.DevNull)
	cmd.Dir = vm.Dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("make the TPM: %w: `bailey doctor` says what to install\n%s", err, out)
	}
	return os.Rename(vm.path(partial), vm.TPMDir())
}
