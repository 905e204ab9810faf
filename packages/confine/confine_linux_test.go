package confine

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"bailey/packages/machine"
)

// Landlock cannot be undone, so the test runs itself again to be restricted.
func TestAServiceMovesItsOwnFilesAndReachesNothingElse(t *testing.T) {
	const inside = "CONFINE_TEST_DIR"
	dir := os.Getenv(inside)
	if dir == "" {
		cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
		cmd.Env = []string{inside + "=" + t.TempDir()}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	err := errors.Join(os.MkdirAll(dir+"/own/sub", 0o700), os.WriteFile(dir+"/own/file", nil, 0o600), os.WriteFile(dir+"/other", nil, 0o600))
	if err := errors.Join(err, restrict(writable(dir+"/own"))); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(dir+"/own/file", dir+"/own/sub/file"); err != nil {
		t.Error(err)
	}
	if _, err := os.ReadFile(dir + "/other"); !errors.Is(err, os.ErrPermission) {
		t.Errorf("reading another's file: %v", err)
	}
	if err := syscall.Kill(os.Getppid(), 0); !errors.Is(err, syscall.EPERM) {
		t.Errorf("signalling the parent: %v", err)
	}
}

func TestOnTrialOnlyTheGatewayHasANetwork(t *testing.T) {
	for _, s := range machine.Launched {
		if keepsNetwork(s, true) != (s == machine.Gateway) || keepsNetwork(s, false) != s.Network {
			t.Error(s.Name)
		}
	}
}
