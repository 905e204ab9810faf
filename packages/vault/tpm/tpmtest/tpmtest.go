// Package tpmtest runs swtpm, and measures a boot into it as firmware and systemd-stub would.
package tpmtest

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-tpm/tpm2"
	"github.com/google/go-tpm/tpm2/transport"

	"bailey/packages/attest"
)

// A Chip is one TPM. It keeps its seeds over power cuts.
type Chip struct {
	Traffic  bytes.Buffer // every command and reply
	EventLog []byte

	t    testing.TB
	dir  string
	cmd  *exec.Cmd
	wire transport.TPMCloser
}

// New returns a TPM that is switched on and has measured nothing.
func New(t testing.TB) *Chip {
	dir, err := os.MkdirTemp("", "tpm") // t.TempDir is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	c := &Chip{t: t, dir: dir}
	t.Cleanup(func() {
		c.cutPower()
		os.RemoveAll(dir)
	})
	c.PowerCycle()
	return c
}

// Send makes a Chip a transport.TPM.
func (c *Chip) Send(command []byte) ([]byte, error) {
	reply, err := c.wire.Send(command)
	c.Traffic.Write(command)
	c.Traffic.Write(reply)
	return reply, err
}

func (c *Chip) cutPower() {
	if c.wire != nil {
		_ = c.cmd.Process.Kill() // Wait says no more than that it was killed
		_ = c.cmd.Wait()
		c.wire.Close()
	}
}

// PowerCycle cuts the power with no warning, and switches it on again.
func (c *Chip) PowerCycle() {
	c.cutPower()
	socket := filepath.Join(c.dir, "socket")
	os.Remove(socket)
	c.cmd = exec.Command("swtpm", "socket", "--tpm2", "--tpmstate", "dir="+c.dir,
		"--server", "type=unixio,path="+socket, "--flags", "not-need-init,startup-clear")
	if err := c.cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	for start := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		conn, err := net.Dial("unix", socket)
		if err == nil {
			c.wire = transport.FromReadWriteCloser(conn)
			break
		} else if time.Since(start) > time.Minute {
			c.t.Fatal(err)
		}
	}
	spec := pack([]byte("Spec ID Event03\x00"), [8]byte{}, uint32(1), tpm2.TPMAlgSHA256, uint16(sha256.Size), uint8(0))
	c.EventLog = pack(uint32(0), uint32(3), [20]byte{}, uint32(len(spec)), spec)
}

// Measure extends a PCR, and logs that.
func (c *Chip) Measure(pcr uint32, digests ...attest.Digest) {
	for _, d := range digests {
		_, err := tpm2.PCRExtend{
			PCRHandle: tpm2.AuthHandle{Handle: tpm2.TPMHandle(pcr), Auth: tpm2.PasswordAuth(nil)},
			Digests:   tpm2.TPMLDigestValues{Digests: []tpm2.TPMTHA{{HashAlg: tpm2.TPMAlgSHA256, Digest: d[:]}}},
		}.Execute(c)
		if err != nil {
			c.t.Fatal(err)
		}
		c.EventLog = append(c.EventLog, pack(pcr, uint32(0xd), uint32(1), tpm2.TPMAlgSHA256, d, uint32(0))...)
	}
}

// Calling is what firmware measures before it tries a boot option.
var Calling = sha256.Sum256([]byte("Calling EFI Application from Boot Option"))

// Separator ends the firmware's own part of a PCR.
var Separator = sha256.Sum256(make([]byte, 4))

// Boot measures the boot of an image of this package's making, after what failed boot options have left in PCR 4.
func (c *Chip) Boot(image *attest.Image, failed ...attest.Digest) {
	c.Measure(2, Separator)
	c.Measure(4, Calling, Separator)
	c.Measure(4, failed...)
	c.Measure(4, image.Program, image.Kernel)
	c.Measure(11, Sections(image)...)
}

func pack(fields ...any) (b []byte) {
	for _, f := range fields {
		var err error
		if b, err = binary.Append(b, binary.LittleEndian, f); err != nil {
			panic(err)
		}
	}
	return b
}
