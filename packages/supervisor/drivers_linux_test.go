package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"bailey/packages/machine"
)

func TestOnlyADeviceWithoutADriverAsksForOne(t *testing.T) {
	buses := t.TempDir()
	for device, uevent := range map[string]string{
		"pci/devices/a":  "PCI_CLASS=10601\nMODALIAS=pci:v00008086d00002922sv00001AF4sd00001100bc01sc06i01\nMORE=1\n",
		"pci/devices/b":  "DRIVER=other\nMODALIAS=pci:v00001D0Fd0000EC20sv0sd0bc02sc00i00\n",
		"cpu/devices/0":  "",
		"acpi/devices/c": "MODALIAS=acpi:MSFT1000:VMBUS:\n",
	} {
		dir := filepath.Join(buses, device)
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(dir+"/uevent", []byte(uevent), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	got := wantedModules(buses, []machine.Driver{
		{Aliases: []string{"[", "pci:v*d*sv*sd*bc01sc06i01"}, Files: []string{"libata", "ahci"}},
		{Aliases: []string{"pci:v00001D0Fd0000EC20sv*sd*bc*sc*i*"}, Files: []string{"ena"}},
		{Aliases: []string{"pci:v00001AE0d00000042sv*sd*bc*sc*i*"}, Files: []string{"gve"}},
		{Aliases: []string{"acpi*:VMBUS:*"}, Files: []string{"hv_vmbus"}},
	})
	if !slices.Equal(got, []string{"hv_vmbus", "libata", "ahci"}) {
		t.Errorf("it would load %v", got)
	}
}
