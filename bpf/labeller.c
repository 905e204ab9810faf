//go:build ignore

// The labeller: LSM programs that label a job at its first touch of an area,
// and refuse the file systems and sockets that a job has no business with.

#include "kernel.h"

// These match package label and package machine.
#define SLOTS 128
#define FIRST_JOB_UID 100000

struct slot {
	__u64 labels;
	__u64 rest[3]; // not the kernel's
};

// An area is a file system that the supervisor gave to a job.
struct area {
	__u64 labels;
	__u64 shared; // clean and private jobs both see it
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, SLOTS);
	__type(key, __u32);
	__type(value, struct slot);
} slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, __u32); // the device, which no job can change
	__type(value, struct area);
} areas SEC(".maps");

// A job is known by its uid, which every thread and child has and none can change.
static __always_inline __u32 slot_of(const struct cred *cred)
{
	return cred->uid.val - FIRST_JOB_UID;
}

static __always_inline const struct cred *caller(void)
{
	return bpf_get_current_task_btf()->cred;
}

// The barrier keeps this a branch: the verifier cannot bound the arithmetic that would replace it.
static __always_inline int allow_if(int allowed)
{
	if (allowed)
		return 0;
	barrier();
	return -EPERM;
}

static __always_inline int mounted_by_job(struct super_block *sb, const struct cred *cred)
{
	if (!sb->s_user_ns->level)
		return 0;
	// A browser's sandbox nests user namespaces inside the job's.
	struct user_namespace *ns = cred->user_ns;
#pragma unroll
	for (int i = 0; i < 4 && ns->level > 1; i++)
		ns = ns->parent;
	return sb->s_user_ns == ns;
}

enum use {
	LOOK,
	SIGNAL, // leaves a mark that other jobs can see, even on a read-only file
	GUARD,  // changes who may enter
};

static __always_inline int touch(struct super_block *sb, enum use use)
{
	const struct cred *cred = caller();
	__u32 n = slot_of(cred);
	if (n >= SLOTS)
		return 0;
	// The job's own /tmp and /proc, and the kernel's pipes, sockets and memory files.
	if (sb->s_flags & SB_KERNMOUNT || mounted_by_job(sb, cred))
		return 0;

	__u32 device = sb->s_dev;
	struct area *area = bpf_map_lookup_elem(&areas, &device);
	struct slot *slot = bpf_map_lookup_elem(&slots, &n);
	if (!area || !slot)
		return -EPERM;
	__u64 labels = area->labels;
	if (labels & ~slot->labels)
		__sync_fetch_and_or(&slot->labels, labels);
	return allow_if(!(use == SIGNAL && area->shared) && !(use == GUARD && labels));
}

// Every lookup, open and access check inside an area passes here. A named pipe
// carries data even on a read-only file system.
SEC("lsm/inode_permission")
int BPF_PROG(permission, struct inode *inode)
{
	return touch(inode->i_sb, (inode->i_mode & S_IFMT) == S_IFIFO ? SIGNAL : LOOK);
}

// An area's top folder can be examined with no lookup inside it.
SEC("lsm/inode_getattr")
int BPF_PROG(getattr, const struct path *path) { return touch(path->dentry->d_sb, LOOK); }

SEC("lsm/inode_getxattr")
int BPF_PROG(getxattr, struct dentry *dentry) { return touch(dentry->d_sb, LOOK); }

SEC("lsm/inode_listxattr")
int BPF_PROG(listxattr, struct dentry *dentry) { return touch(dentry->d_sb, LOOK); }

SEC("lsm/inode_get_acl")
int BPF_PROG(get_acl, void *idmap, struct dentry *dentry) { return touch(dentry->d_sb, LOOK); }

SEC("lsm/sb_statfs")
int BPF_PROG(statfs, struct dentry *dentry) { return touch(dentry->d_sb, LOOK); }

// The kernel checks a folder's mode before it asks an LSM, so the mode of an
// area's top folder would be a message that a clean job could read unlabelled.
static __always_inline int guard_top(struct dentry *dentry)
{
	return touch(dentry->d_sb, dentry == dentry->d_sb->s_root ? GUARD : LOOK);
}

SEC("lsm/inode_setattr")
int BPF_PROG(setattr, void *idmap, struct dentry *dentry, struct iattr *attr)
{
	return attr->ia_valid & ATTR_MODE ? guard_top(dentry) : touch(dentry->d_sb, LOOK);
}

SEC("lsm/inode_set_acl")
int BPF_PROG(set_acl, void *idmap, struct dentry *dentry) { return guard_top(dentry); }

SEC("lsm/file_lock")
int BPF_PROG(lock, struct file *file) { return touch(file->f_inode->i_sb, SIGNAL); }

// Anyone who can open a file can set this hint, and it stays on the file.
SEC("lsm/file_fcntl")
int BPF_PROG(fcntl, struct file *file, unsigned int cmd)
{
	return cmd == F_SET_RW_HINT ? touch(file->f_inode->i_sb, SIGNAL) : 0;
}

SEC("lsm/path_notify")
int BPF_PROG(notify, const struct path *path) { return touch(path->dentry->d_sb, SIGNAL); }

// The second line, beneath seccomp and the empty network namespace.
SEC("lsm/socket_create")
int BPF_PROG(socket, int family, int type, int protocol, int kern)
{
	if (kern || slot_of(caller()) >= SLOTS)
		return 0;
	switch (family) {
	case AF_UNIX:
		return 0;
	case AF_NETLINK:
		return allow_if(protocol == NETLINK_ROUTE);
	case AF_INET:
	case AF_INET6:
		if (type != SOCK_STREAM && type != SOCK_DGRAM)
			return -EPERM;
		return allow_if(protocol == 0 || protocol == IPPROTO_TCP || protocol == IPPROTO_UDP);
	}
	return -EPERM;
}

// A Unix socket in /workspace would join two jobs. Each job has its own network namespace.
static __always_inline int same_job(struct sock *a, struct sock *b)
{
	if (slot_of(caller()) >= SLOTS)
		return 0;
	return allow_if(a && b && a->__sk_common.skc_net.net == b->__sk_common.skc_net.net);
}

SEC("lsm/unix_stream_connect")
int BPF_PROG(connect, struct sock *sock, struct sock *other) { return same_job(sock, other); }

SEC("lsm/unix_may_send")
int BPF_PROG(send, struct socket *sock, struct socket *other) { return same_job(sock->sk, other->sk); }

// The kernel loads LSM programs only under a licence that is compatible with its own.
char licence[] SEC("license") = "Dual MIT/GPL";
