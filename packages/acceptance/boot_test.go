package acceptance

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"bailey/image"
	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/machine"
	"bailey/packages/testworld"
)

func machineStatus(t *testing.T, m *testworld.Machine) (s struct {
	State string
	api.Machine
}) {
	t.Helper()
	m.JSON(t, &s, "status")
	return s
}

func TestRunLeavesARunningMachineAlone(t *testing.T) {
	m := testworld.Booted(t)
	before := machineStatus(t, m)
	var again struct {
		WasRunning  bool   `json:"was_running"`
		RecoveryKey string `json:"recovery_key"`
	}
	m.JSON(t, &again, "run")
	if after := machineStatus(t, m); !again.WasRunning || again.RecoveryKey != "" || after.State != "ready" || after.Uptime < before.Uptime {
		t.Errorf("run said %+v, and the status is %+v", again, after)
	}
	wantText(t, m.Run(t, "doctor"), "ready at http://127.0.0.1:")
	wantText(t, m.Run(t, "logs", "supervisor"), "the volume is open")
	wantText(t, m.Try(t, "restart", "supervisor").Stderr, "use one of", "sentinel")
}

func TestEveryKilledServiceComesBack(t *testing.T) {
	m := testworld.Booted(t)
	for _, old := range machineStatus(t, m).Services {
		m.Run(t, "restart", old.Name)
		testworld.Eventually(t, old.Name+" is back", func() bool {
			var now api.Machine
			_ = json.Unmarshal([]byte(m.Try(t, "--json", "status").Stdout), &now) // it has no services while the gateway is down
			return slices.ContainsFunc(now.Services, func(s api.ServiceStatus) bool { return s.Name == old.Name && s.Running && s.PID != old.PID })
		})
	}
	m.Run(t, "run", "--detach")
	wantText(t, m.Shell(t, "echo alive").Output(), "alive")
}

func TestARebootGoesThroughTheFirmwareAndComesUpLocked(t *testing.T) {
	m := testworld.Booted(t)
	_, err := api.Reboot.Do(t.Context(), m.Client(t), ipc.None{})
	must(t, err)
	testworld.Eventually(t, "it has booted again", func() bool {
		_, after, _ := strings.Cut(m.Run(t, "logs", "console"), "shutting down")
		return strings.Contains(after, "BdsDxe: starting") && strings.Contains(after, machine.ConsoleOnline)
	})
	var again struct {
		WasOpen bool `json:"was_open"`
	}
	if m.JSON(t, &again, "run"); again.WasOpen {
		t.Error("it came up unlocked")
	}
}

// One test, since each boot takes long.
func TestACleanStopAGrownDiskAndARevertedImage(t *testing.T) {
	m := testworld.Booted(t)
	text := marker()
	m.Put(t, "kept.txt", text)
	before := machineStatus(t, m)
	m.Run(t, "stop")
	if state := machineStatus(t, m).State; state != "stopped" {
		t.Fatalf("it is %s", state)
	}
	checkVolumeFromOutside(t, m)

	c, err := image.Load(m.Config, testworld.Checkout())
	must(t, err)
	c.Hostname, c.DiskGiB = "changed", 2*c.DiskGiB
	config, err := json.Marshal(c)
	file := t.TempDir() + "/config.json"
	must(t, errors.Join(err, os.WriteFile(file, config, 0o600)))
	wantText(t, m.Try(t, "run", "--detach", "--rebuild", "--config", file).Stderr, "bailey run --revert")
	if state := machineStatus(t, m).State; state != "locked" {
		t.Errorf("with a changed image it is %s", state)
	}

	m.Run(t, "run", "--detach", "--revert")
	wantText(t, m.Shell(t, "cat /files/kept.txt").Output(), text)
	for i, space := range machineStatus(t, m).Disk {
		if space.Total < before.Disk[i].Total*3/2 {
			t.Errorf("%s grew from %d only to %d", space.Name, before.Disk[i].Total, space.Total)
		}
	}
}

// checkVolumeFromOutside has cryptsetup decrypt the start of the volume, where
// dumpe2fs must find a clean file system.
func checkVolumeFromOutside(t *testing.T, m *testworld.Machine) {
	disk, err := os.Open(m.VM.Disk())
	must(t, err)
	defer disk.Close()
	start, err := io.ReadAll(io.NewSectionReader(disk, image.VolumeStart, 8<<20))
	dir := t.TempDir()
	must(t, errors.Join(err, os.WriteFile(dir+"/volume", start, 0o600), os.WriteFile(dir+"/key", openDisk(t, m).volumeKey, 0o600)))
	var out []byte
	for _, command := range []string{
		"cryptsetup luksFormat -q --header header --key-file key --volume-key-file key --key-size 512 --cipher aes-xts-plain64 --sector-size 4096 --pbkdf pbkdf2 --pbkdf-force-iterations 1000 volume",
		"cryptsetup reencrypt -q --header header --key-file key --decrypt --force-offline-reencrypt volume",
		"dumpe2fs -h volume",
	} {
		args := strings.Fields(command)
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		if out, err = cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, out)
		}
	}
	wantText(t, string(out), "bailey-1", "has_journal", "clean")
	if bytes.Contains(out, []byte("needs_recovery")) || bytes.Contains(start, []byte("bailey-1")) {
		t.Errorf("the volume is not clean, or not encrypted:\n%s", out)
	}
}
