// Package confine takes privileges away from the calling process, for good.
package confine

import (
	"fmt"
	"strings"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"golang.org/x/sys/unix"
)

// ordinary are the calls that ordinary programs need. Left out on purpose:
// io_uring, ptrace, bpf, perf, mounts, keyrings, namespaces, file handles, and
// mincore, which shows what other jobs do to shared pages.
const ordinary = `
read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek
open openat openat2 creat close close_range dup dup2 dup3 fcntl flock ioctl pipe pipe2
stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 getdents getdents64
getcwd chdir fchdir mkdir mkdirat rmdir rename renameat renameat2 link linkat unlink unlinkat
symlink symlinkat readlink readlinkat mknod mknodat umask chmod fchmod fchmodat fchmodat2
chown fchown lchown fchownat utime utimes utimensat futimesat truncate ftruncate fallocate
fsync fdatasync sync_file_range fadvise64 readahead sendfile splice tee copy_file_range
getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr llistxattr flistxattr
removexattr lremovexattr fremovexattr
inotify_init inotify_init1 inotify_add_watch inotify_rm_watch
mmap munmap mremap mprotect madvise msync brk mlock munlock memfd_create membarrier
pkey_alloc pkey_free pkey_mprotect get_mempolicy
shmget shmat shmdt shmctl semget semop semtimedop semctl
poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
eventfd eventfd2 signalfd signalfd4 timerfd_create timerfd_settime timerfd_gettime
bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt
sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg
execve execveat exit exit_group wait4 waitid kill tkill tgkill pidfd_open pidfd_send_signal
rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait
rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack pause restart_syscall
futex set_robust_list set_tid_address rseq arch_prctl prctl seccomp
landlock_create_ruleset landlock_add_rule landlock_restrict_self
getpid getppid gettid getpgid getpgrp setpgid getsid setsid capget capset
getuid geteuid getgid getegid getresuid getresgid getgroups
setuid setgid setreuid setregid setresuid setresgid setfsuid setfsgid setgroups
getrlimit setrlimit prlimit64 getrusage times getpriority setpriority getcpu
sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_getscheduler
sched_get_priority_max sched_get_priority_min
time gettimeofday clock_gettime clock_getres nanosleep clock_nanosleep alarm getitimer setitimer
timer_create timer_settime timer_gettime timer_getoverrun timer_delete
uname sysinfo getrandom`

// absent calls answer ENOSYS, so that libraries fall back. A filter cannot
// read the flags of clone3.
var absent = []string{"clone3", "io_uring_setup"}

const newNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

// sandboxNamespaces are those that Chromium puts its renderers in.
const sandboxNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET

// A profile says what a process may do beyond the ordinary calls.
type profile int

const (
	threads   profile = iota // a service
	processes                // a job
	sandboxes                // Chromium's job
)

func policy(p profile) seccomp.Policy {
	allow := seccomp.SyscallGroup{Action: seccomp.ActionAllow, Names: strings.Fields(ordinary)}
	when := func(name string, conditions ...seccomp.Condition) {
		allow.NamesWithCondtions = append(allow.NamesWithCondtions, seccomp.NameWithConditions{Name: name, Conditions: conditions})
	}
	is := func(argument uint32, value uint64) seccomp.Condition {
		return seccomp.Condition{Argument: argument, Operation: seccomp.Equal, Value: value}
	}
	clone := []seccomp.Condition{{Operation: seccomp.BitsNotSet, Value: newNamespaces}}
	if p == sandboxes {
		clone[0].Value &^= sandboxNamespaces
		allow.Names = append(allow.Names, "chroot")
		when("unshare", is(0, unix.CLONE_NEWUSER))
	}
	if p != threads {
		allow.Names = append(allow.Names, "fork", "vfork")
	} else {
		clone = append(clone, seccomp.Condition{Operation: seccomp.BitsSet, Value: unix.CLONE_THREAD})
	}
	when("clone", clone...)
	when("socket", is(0, unix.AF_UNIX))
	when("socket", is(0, unix.AF_INET))
	when("socket", is(0, unix.AF_INET6))
	when("socket", is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE))
	when("socketpair", is(0, unix.AF_UNIX))
	return seccomp.Policy{
		DefaultAction: seccomp.ActionErrno,
		Syscalls:      []seccomp.SyscallGroup{{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: absent}, allow},
	}
}

func filter(p profile) error {
	err := seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: policy(p)})
	if err != nil {
		return fmt.Errorf("load the seccomp filter: %w", err)
	}
	return nil
}
