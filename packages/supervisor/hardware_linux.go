package main

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/google/go-configfs-tsm/configfs/configfsi"
	"github.com/google/go-configfs-tsm/configfs/linuxtsm"
	"github.com/google/go-configfs-tsm/report"
	"golang.org/x/sys/unix"

	"bailey/packages/api"
)

var openTSM = sync.OnceValues(func() (configfsi.Client, error) {
	if err := unix.Mount("config", "/sys/kernel/config", "configfs", inert, ""); err != nil {
		return nil, fmt.Errorf("mount configfs: %w", err)
	}
	return linuxtsm.MakeClient()
})

// hardwareReport knows a confidential machine by the device that its driver makes.
func hardwareReport(_ context.Context, data []byte) (*api.Report, error) {
	snp, tdx := unix.Access("/dev/sev-guest", unix.F_OK) == nil, unix.Access("/dev/tdx_guest", unix.F_OK) == nil
	if !snp && !tdx {
		return nil, nil
	}
	tsm, err := openTSM()
	if err != nil {
		return nil, err
	}
	return fetchReport(tsm, data, snp)
}

// fetchReport asks for certificates only if they come apart: a TDX quote holds its own.
func fetchReport(tsm configfsi.Client, data []byte, certificates bool) (*api.Report, error) {
	r, err := report.Get(tsm, &report.Request{InBlob: data, GetAuxBlob: certificates})
	if err != nil {
		return nil, err
	}
	return &api.Report{Provider: strings.TrimSpace(r.Provider), Report: r.OutBlob, Certificates: r.AuxBlob}, nil
}
