package cell

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"bailey/bpf"
	"bailey/packages/job"
	"bailey/packages/machine"
)

// skeleton is the root of a job without a pack: empty folders, a few devices
// and the files of /etc.
const skeleton = machine.Run + "/skeleton"

// A shape is all that must be known of a job before it can be built.
type shape struct {
	areas   bool
	browser bool
	home    string
	pack    string // where it is mounted
	device  uint64 // the pack's, which changes when the pack is replaced
}

func (c *Cell) shapeOf(spec *job.Spec) (s shape, err error) {
	s = shape{areas: spec.Areas, home: spec.Home, browser: spec.Kind == job.Browser}
	if spec.Pack == "" {
		return s, nil
	}
	if s.pack, err = c.Pack(spec.Pack); err != nil {
		return s, err
	}
	var st unix.Stat_t
	err = unix.Stat(s.pack, &st)
	s.device = st.Dev
	return s, err
}

// A mount is a part of the machine that a job gets.
type mount struct {
	from, to string
	attr     uint64
	area     bpf.Area
}

const (
	readOnly = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV
	// owned makes the files of machine.AreaUID the job's own, whatever its uid.
	owned = unix.MOUNT_ATTR_IDMAP | unix.MOUNT_ATTR_NODEV
)

// mounts plans a job's file system, the root first.
func (c *Cell) mounts(s shape) ([]mount, error) {
	shared := bpf.Area{Shared: true}
	all := []mount{{skeleton, "/", readOnly, shared}, {machine.CellRoot + "/bin", "/bin", readOnly, shared}}
	if s.pack != "" {
		all = []mount{{s.pack, "/", readOnly, shared}, {machine.CellRoot, "/bailey", readOnly, shared}}
		for _, file := range []string{"/etc/resolv.conf", "/etc/hosts", job.CAFile} {
			all = append(all, mount{skeleton + file, file, readOnly, shared})
		}
	}
	all = append(all, mount{skeleton + "/dev", "/dev", unix.MOUNT_ATTR_RDONLY, shared})
	if s.areas {
		all = append(all,
			mount{machine.FilesDir, "/files", owned | readOnly, bpf.Area{Labels: areaLabels[machine.FilesDir]}},
			mount{machine.MemoryDir, "/memory", owned | readOnly, bpf.Area{Labels: areaLabels[machine.MemoryDir]}},
			mount{machine.WorkspaceDir, "/workspace", owned, bpf.Area{Labels: areaLabels[machine.WorkspaceDir]}})
	}
	if s.home != "" {
		dir, err := c.Home(s.home)
		if err != nil {
			return nil, err
		}
		all = append(all, mount{dir, "/home", owned, bpf.Area{}}) // the job starts with its labels
	}
	return all, nil
}

// detach returns a copy of m for the job whose user namespace is userns.
func (m mount) detach(userns *os.File) (*os.File, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, m.from, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("copy the mount of %s: %w", m.from, err)
	}
	tree := os.NewFile(uintptr(fd), m.from)
	attr := unix.MountAttr{Attr_set: m.attr | unix.MOUNT_ATTR_NOSUID, Propagation: unix.MS_PRIVATE}
	if m.attr&unix.MOUNT_ATTR_IDMAP != 0 {
		attr.Userns_fd = uint64(userns.Fd())
	}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &attr); err != nil {
		tree.Close()
		return nil, fmt.Errorf("restrict the mount of %s: %w", m.from, err)
	}
	return tree, nil
}

// environment is what a job starts with.
func environment(s shape) []string {
	env := []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/tmp", "USER=job", "LANG=C.UTF-8"}
	if s.pack != "" {
		env = append(env, packEnvironment(s.pack)...)
		for i, entry := range env {
			if strings.HasPrefix(entry, "PATH=") {
				env[i] += ":/bailey/bin"
			}
		}
	}
	if s.home != "" {
		env = append(env, "HOME=/home")
	}
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"} {
		env = append(env, name+"="+job.CAFile)
	}
	// Over HTTP/2, git with libcurl 7.88 hangs when a server's window is full at the end of a push.
	return append(env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.version", "GIT_CONFIG_VALUE_0=HTTP/1.1")
}

// packEnvironment returns the lines of a pack's /etc/bailey-env, if it has one.
func packEnvironment(root string) []string {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil
	}
	defer dir.Close()
	f, err := dir.OpenFile("etc/bailey-env", os.O_RDONLY|unix.O_NONBLOCK, 0) // a pack is not trusted: it may be a pipe
	if err != nil {
		return nil
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, 32<<10)) // what was read will do
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

func makeSkeleton() error {
	if err := errors.Join(os.MkdirAll(skeleton, 0o755), unix.Mount("cell", skeleton, "tmpfs", unix.MS_NOSUID, "mode=755,size=1m")); err != nil {
		return err
	}
	var errs []error
	at := func(path string) string { return filepath.Join(skeleton, path) }
	for _, dir := range strings.Fields("bin usr dev proc tmp home files memory workspace etc/ssl/certs") {
		errs = append(errs, os.MkdirAll(at(dir), 0o755))
	}
	for path, text := range map[string]string{
		"etc/resolv.conf": fmt.Sprintf("nameserver %s\n", job.Resolver),
		"etc/hosts":       "127.0.0.1 localhost bailey\n::1 localhost\n",
		"etc/passwd":      fmt.Sprintf("job:x:%d:%[1]d::/tmp:/bin/sh\n", machine.AreaUID),
		"etc/group":       fmt.Sprintf("job:x:%d:\n", machine.AreaUID),
		job.CAFile:        "",
	} {
		errs = append(errs, os.WriteFile(at(path), []byte(text), 0o644))
	}
	for name, minor := range map[string]uint32{"null": 3, "zero": 5, "full": 7, "random": 8, "urandom": 9} {
		errs = append(errs, unix.Mknod(at("dev/"+name), unix.S_IFCHR, int(unix.Mkdev(1, minor))), os.Chmod(at("dev/"+name), 0o666))
	}
	for link, target := range map[string]string{
		"usr/bin": "../bin", "dev/shm": "/tmp", "dev/fd": "/proc/self/fd",
		"dev/stdin": "fd/0", "dev/stdout": "fd/1", "dev/stderr": "fd/2",
	} {
		errs = append(errs, os.Symlink(target, at(link)))
	}
	return errors.Join(errs...)
}
