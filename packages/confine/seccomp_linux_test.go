package confine

import (
	"encoding/binary"
	"testing"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// allows runs the assembled filter, as the kernel would.
func allows(t *testing.T, profile profile) func(arch, nr uint32, args ...uint64) bool {
	p := policy(profile)
	program, err := p.Assemble()
	if err != nil {
		t.Fatal(err)
	}
	vm, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	return func(arch, nr uint32, args ...uint64) bool {
		words := make([]uint32, 16)
		words[0], words[1] = nr, arch
		for i, arg := range args {
			words[4+2*i], words[5+2*i] = uint32(arg), uint32(arg>>32)
		}
		data, _ := binary.Append(nil, binary.BigEndian, words) // this machine loads words big-endian
		verdict, err := vm.Run(data)
		if err != nil {
			t.Fatal(err)
		}
		return seccomp.Action(verdict) == seccomp.ActionAllow
	}
}

const amd64 = unix.AUDIT_ARCH_X86_64

func TestFilterRefusesTheWaysOut(t *testing.T) {
	allowed := allows(t, processes)
	for _, nr := range []uint32{
		unix.SYS_IO_URING_SETUP, unix.SYS_PTRACE, unix.SYS_BPF, unix.SYS_MOUNT, unix.SYS_FSOPEN, unix.SYS_OPEN_TREE,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_CLONE3, unix.SYS_PERF_EVENT_OPEN,
		unix.SYS_USERFAULTFD, unix.SYS_PROCESS_VM_READV, unix.SYS_PIDFD_GETFD, unix.SYS_OPEN_BY_HANDLE_AT,
		unix.SYS_MINCORE, unix.SYS_USTAT, unix.SYS_SYSLOG, unix.SYS_READ | 0x40000000,
	} {
		if allowed(amd64, nr) {
			t.Errorf("call %d is allowed", nr)
		}
	}
	if !allowed(amd64, unix.SYS_READ) || allowed(unix.AUDIT_ARCH_I386, unix.SYS_READ) {
		t.Error("read must be allowed, and only as a 64-bit call")
	}
}

// Every small value is tried, because the assembler compares an argument that
// failed one rule with the call numbers of the rules after it.
func TestFilterOnSockets(t *testing.T) {
	allowed := allows(t, processes)
	for family := range uint64(64) {
		for protocol := range uint64(64) {
			want := family == unix.AF_UNIX || family == unix.AF_INET || family == unix.AF_INET6 ||
				family == unix.AF_NETLINK && protocol == unix.NETLINK_ROUTE
			if got := allowed(amd64, unix.SYS_SOCKET, family, 0, protocol); got != want {
				t.Errorf("socket(%d, 0, %d) allowed: %v", family, protocol, got)
			}
		}
	}
}

func TestFilterOnClone(t *testing.T) {
	job, service := allows(t, processes), allows(t, threads)
	for bit := range 32 {
		flag := uint64(1) << bit
		if got, want := job(amd64, unix.SYS_CLONE, flag), flag&newNamespaces == 0; got != want {
			t.Errorf("a job's clone(%#x) allowed: %v", flag, got)
		}
		if got, want := service(amd64, unix.SYS_CLONE, flag), flag == unix.CLONE_THREAD; got != want {
			t.Errorf("a service's clone(%#x) allowed: %v", flag, got)
		}
	}
}

func TestTheBrowsersFilterAddsOnlyItsSandbox(t *testing.T) {
	job, browser := allows(t, processes), allows(t, sandboxes)
	for nr := range uint32(512) {
		for bit := range 33 {
			flag := uint64(1) << bit
			added := nr == unix.SYS_CHROOT || nr == unix.SYS_UNSHARE && flag == unix.CLONE_NEWUSER ||
				nr == unix.SYS_CLONE && (flag == unix.CLONE_NEWUSER || flag == unix.CLONE_NEWPID || flag == unix.CLONE_NEWNET)
			if j, b := job(amd64, nr, flag), browser(amd64, nr, flag); added && (j || !b) || !added && j != b {
				t.Errorf("call %d(%#x): a job may: %v, the browser may: %v", nr, flag, j, b)
			}
		}
	}
}
