package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

func (s *supervisor) routes() *ipc.Mux {
	m := ipc.NewMux()
	api.VolumeOpen.Handle(m, s.openVolume, machine.Vault)
	api.RebootInto.Handle(m, s.rebootInto, machine.Vault)
	api.HardwareReport.Handle(m, hardwareReport, machine.Vault)
	api.MachineStatus.Handle(m, s.status, machine.Gateway)
	api.Logs.Handle(m, s.readLogs, machine.Gateway)
	api.Restart.Handle(m, restart, machine.Gateway)
	api.PowerOff.Handle(m, s.shutDownSoon(unix.LINUX_REBOOT_CMD_POWER_OFF), machine.Gateway)
	api.Reboot.Handle(m, s.shutDownSoon(unix.LINUX_REBOOT_CMD_RESTART), machine.Gateway)
	return m
}

func (s *supervisor) readLogs(_ context.Context, name string) ([]api.LogLine, error) {
	if name != "" {
		if err := checkName(name, append(serviceNames(), machine.Supervisor.Name)); err != nil {
			return nil, err
		}
	}
	return s.logs.of(name), nil
}

func restart(_ context.Context, name string) (ipc.None, error) {
	if err := checkName(name, serviceNames()); err != nil {
		return ipc.None{}, err
	}
	log.Printf("killing %s for the owner", name)
	if name == machine.Gateway.Name { // it has the answer to relay first
		time.AfterFunc(answerTime, func() { logIf(killService("/restart", name)) })
		return ipc.None{}, nil
	}
	return ipc.None{}, killService("/restart", name)
}

func checkName(name string, names []string) error {
	if !slices.Contains(names, name) {
		return fmt.Errorf("there is no service %.40q: use one of %s", name, strings.Join(names, ", "))
	}
	return nil
}
