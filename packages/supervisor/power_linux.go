package main

import (
	"context"
	"encoding/binary"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"bailey/packages/ipc"
)

// watchPower shuts down when the power button is pressed, or on SIGTERM.
func (s *supervisor) watchPower() {
	off := make(chan os.Signal, 1)
	signal.Notify(off, unix.SIGTERM)
	devices, _ := filepath.Glob("/dev/input/event*") // the pattern is well formed
	for _, device := range devices {
		go func() {
			if awaitPowerButton(device) == nil {
				off <- unix.SIGTERM
			}
		}()
	}
	go func() {
		<-off
		s.shutDown(unix.LINUX_REBOOT_CMD_POWER_OFF)
	}()
}

func awaitPowerButton(device string) error {
	const keyPower = 116
	f, err := os.Open(device)
	if err != nil {
		return err
	}
	defer f.Close()
	var event struct {
		Time       unix.Timeval
		Type, Code uint16
		Value      int32
	}
	for err == nil && (event.Type != unix.EV_KEY || event.Code != keyPower) {
		err = binary.Read(f, binary.NativeEndian, &event)
	}
	return err
}

// answerTime is left for an answer to reach the owner before its way is cut.
const answerTime = time.Second

func (s *supervisor) shutDownSoon(command int) func(context.Context, ipc.None) (ipc.None, error) {
	return func(context.Context, ipc.None) (ipc.None, error) {
		time.AfterFunc(answerTime, func() { s.shutDown(command) })
		return ipc.None{}, nil
	}
}

// shutDown kills every process, as the services must bear at any time, and
// leaves the volume clean. A restart goes through the firmware, which measures anew.
func (s *supervisor) shutDown(command int) {
	s.mu.Lock()
	log.Print("shutting down")
	for _, name := range serviceNames() {
		logIf(killService("/stop", name))
	}
	_ = unix.Kill(-1, unix.SIGKILL) // the jobs, if there are any
	if s.volume != nil {
		logIf(s.volume.Seal())
	}
	logIf(unix.Reboot(command))
}

func logIf(err error) {
	if err != nil {
		log.Print(err)
	}
}
