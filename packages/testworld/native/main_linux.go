// Command native stands in for the supervisor's boot and for the vault's TPM,
// so that tests can run the other parts of the appliance with no VM.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"bailey/packages/api"
	"bailey/packages/cell"
	"bailey/packages/ipc"
	"bailey/packages/machine"
	"bailey/packages/supervisor/folders"
	"bailey/packages/supervisor/hosting"
	"bailey/packages/volume"
)

// outside is where the test's folder for this appliance is mounted.
const outside = "/run/outside"

func main() {
	log.SetFlags(log.Lmicroseconds)
	if os.Args[1] == "vault" {
		log.Fatal(serveVault())
	}
	root, dir, addr, host, cgroup := os.Args[2], os.Args[3], os.Args[4], os.Args[5], os.Args[6]
	_, _ = io.Copy(io.Discard, os.Stdin) // it closes once the link is there
	if err := errors.Join(joinNetwork(addr, host), enter(root, dir)); err != nil {
		log.Fatal(err)
	}
	log.Fatal(supervise("/sys/fs/cgroup/" + filepath.Base(cgroup)))
}

func joinNetwork(addr, host string) error {
	eth, err := netlink.LinkByName("eth0")
	if err != nil {
		return err
	}
	return errors.Join(
		netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}),
		netlink.AddrAdd(eth, &netlink.Addr{IPNet: &net.IPNet{IP: net.ParseIP(addr), Mask: net.CIDRMask(24, 32)}}),
		netlink.LinkSetUp(eth),
		netlink.RouteAdd(&netlink.Route{Gw: net.ParseIP(host)}),
		os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", fmt.Append(nil, machine.TLSPort), 0))
}

func enter(root, dir string) error {
	bind := func(from, to string) error { return unix.Mount(from, root+to, "", unix.MS_BIND, "") }
	mount := func(kind, to, options string) error { return unix.Mount(kind, root+to, kind, 0, options) }
	return errors.Join(
		bind(root, ""), bind(dir+"/etc", "/etc"), bind("/dev", "/dev"),
		mount("proc", "/proc", ""), mount("sysfs", "/sys", ""), mount("cgroup2", "/sys/fs/cgroup", ""), mount("tmpfs", "/run", "mode=755"),
		os.Mkdir(root+outside, 0o700), bind(dir, outside),
		os.Chdir(root), unix.PivotRoot(".", "."), unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"))
}

func supervise(cgroup string) error {
	lock, err := folders.Make()
	if err != nil {
		return err
	}
	vol, err := openVolume()
	if err != nil {
		return err
	}
	certificate := machine.Gateway.StateDir() + "/tls.pem"
	pem, err := os.ReadFile(outside + "/tls.pem")
	err = errors.Join(err, folders.BindState(machine.Perm),
		os.WriteFile(certificate, pem, 0o600), os.Chown(certificate, machine.Gateway.UID, machine.Gateway.UID))
	if err != nil {
		return err
	}
	labels, err := cell.Untracked(0)
	if err != nil {
		return err
	}
	mux := ipc.NewMux()
	if err := hosting.Start(mux, vol, cell.Config{Labels: labels, Cgroup: cgroup, Memory: 4 << 30, NoLimits: true}); err != nil {
		return err
	}
	var running sync.Map
	api.Restart.Handle(mux, func(_ context.Context, name string) (ipc.None, error) {
		process, _ := running.Load(name)
		return ipc.None{}, process.(*os.Process).Kill() //nolint:errcheck // a test names a service that runs
	}, machine.Gateway)
	l, err := listen(machine.Supervisor)
	if err := errors.Join(err, folders.Unlock(lock)); err != nil {
		return err
	}
	for _, s := range machine.Launched {
		go keepRunning(s, &running)
	}
	return ipc.Serve(l, mux)
}

func openVolume() (*volume.Volume, error) {
	const disk = outside + "/disk"
	f, err := os.OpenFile(disk, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(f.Truncate(16<<30), f.Close()); err != nil {
		return nil, err
	}
	loop, err := volume.AttachLoop(disk)
	if err != nil {
		return nil, err
	}
	defer loop.Close()
	return volume.Mount(loop.Name(), true)
}

func listen(s *machine.Service) (*net.UnixListener, error) {
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: s.Socket()})
	if err != nil {
		return nil, err
	}
	return l, os.Chmod(s.Socket(), 0o666)
}

func keepRunning(s *machine.Service, running *sync.Map) {
	var socket *os.File
	if s == machine.Vault {
		l, err := listen(s)
		if err == nil {
			socket, err = l.File()
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	for ; ; time.Sleep(100 * time.Millisecond) {
		cmd := exec.Command(machine.Launcher, "service", s.Name)
		if s == machine.Vault {
			cmd = exec.Command("/user/native", "vault")
			cmd.ExtraFiles, cmd.Env = []*os.File{socket}, []string{machine.ListenerVariable + "=3"}
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(s.UID), Gid: uint32(s.UID)}}
		}
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Start(); err != nil {
			log.Fatal(err)
		}
		running.Store(s.Name, cmd.Process)
		log.Printf("%s ended: %v", s.Name, cmd.Wait())
	}
}
