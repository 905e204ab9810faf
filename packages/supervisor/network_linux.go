package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"bailey/packages/machine"
)

func setUpNetwork() error {
	name, err := os.ReadFile("/etc/hostname")
	if err != nil {
		return err
	}
	// With eth0 up already, the DHCP client does not wait for its carrier.
	return errors.Join(unix.Sethostname(name), linkUp("lo"), linkUp("eth0"))
}

func linkUp(name string) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq(name)
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_MULTICAST)
	if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request); err != nil {
		return fmt.Errorf("bring up %s: %w", name, err)
	}
	return nil
}

// announceNetwork tells the console when the DHCP client has done its last step.
func announceNetwork() {
	for unix.Access("/etc/resolv.conf", unix.F_OK) != nil {
		time.Sleep(100 * time.Millisecond)
	}
	addresses, err := net.InterfaceAddrs()
	logIf(err)
	log.Print(machine.ConsoleOnline, ": ", slices.DeleteFunc(addresses, func(a net.Addr) bool {
		ip, ok := a.(*net.IPNet)
		return !ok || !ip.IP.IsGlobalUnicast()
	}))
}
