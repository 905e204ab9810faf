// The few kernel fields that the labeller reads. The loader finds their real
// offsets in the running kernel's type information.

#include <linux/bpf.h>
#include <linux/errno.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define SB_KERNMOUNT (1 << 22)
#define S_IFMT 0170000
#define S_IFIFO 0010000
#define ATTR_MODE 1
#define F_SET_RW_HINT 1036
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define AF_NETLINK 16
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define NETLINK_ROUTE 0

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct { __u32 val; } kuid_t;
typedef struct { struct net *net; } possible_net_t;

struct user_namespace { struct user_namespace *parent; int level; };
struct cred { kuid_t uid; struct user_namespace *user_ns; };
struct task_struct { const struct cred *cred; };
struct super_block { __u32 s_dev; unsigned long s_flags; struct dentry *s_root; struct user_namespace *s_user_ns; };
struct inode { unsigned short i_mode; struct super_block *i_sb; };
struct dentry { struct super_block *d_sb; };
struct path { struct dentry *dentry; };
struct file { struct inode *f_inode; };
struct iattr { unsigned int ia_valid; };
struct sock_common { possible_net_t skc_net; };
struct sock { struct sock_common __sk_common; };
struct socket { struct sock *sk; };

#pragma clang attribute pop
