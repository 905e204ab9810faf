package pack

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"bailey/packages/job"
	"bailey/packages/machine"
)

// What the cell mounts over, and the folders on the way there. None may be a link.
var (
	cellFolders = strings.Fields("/proc /dev /tmp /home /files /memory /workspace /bailey /etc /etc/ssl /etc/ssl/certs")
	cellFiles   = []string{"/etc/resolv.conf", "/etc/hosts", job.CAFile}
)

// maxEnv is how much of /etc/bailey-env the cell reads.
const maxEnv = 32 << 10

// fitCell makes the tree fit to be a job's root.
func (b *builder) fitCell(env []string) error {
	env = slices.DeleteFunc(env, func(v string) bool {
		return strings.ContainsAny(v, "\n\x00") || strings.Index(v, "=") < 1 || strings.HasPrefix(v, "HOME=") // the image's is read-only
	})
	lines := strings.Join(append(env, ""), "\n")
	if len(lines) > maxEnv {
		return fmt.Errorf("the image's environment is over %d KiB", maxEnv>>10)
	}
	var errs []error
	for _, dir := range cellFolders {
		errs = append(errs, b.makeReal(dir))
	}
	for _, file := range cellFiles {
		errs = append(errs, b.root.put(file, newText("")))
	}
	return errors.Join(append(errs,
		b.root.put("/etc/bailey-env", newText(lines)),
		b.root.offer("/bin/sh", &node{link: "/bailey/bin/sh"}),
		b.addAccount("/etc/passwd", "root:x:0:0::/root:/bin/sh\n", fmt.Sprintf("job:x:%d:%[1]d::/tmp:/bin/sh\n", machine.AreaUID)),
		b.addAccount("/etc/group", "root:x:0:\n", fmt.Sprintf("job:x:%d:\n", machine.AreaUID)),
	)...)
}

// makeReal puts a folder at a name. If a link to a folder was there, as
// /etc/ssl/certs is in Fedora, the new one links to each thing in that.
func (b *builder) makeReal(name string) error {
	old, at, err := b.root.folder(name, false)
	if err == nil && at == name {
		return nil
	}
	folder := newFolder()
	if err == nil {
		for child := range old.children {
			folder.children[child] = &node{link: path.Join(at, child)}
		}
	}
	return b.root.put(name, folder)
}

// addAccount puts the job's line first in a list of accounts, so that it names the job's id.
func (b *builder) addAccount(file, others, line string) error {
	if old := b.root.find(file); old != nil && old.content != nil {
		text, err := io.ReadAll(io.LimitReader(old.open(), 1<<20))
		if others = string(text); err != nil {
			return err
		}
	}
	return b.root.put(file, newText(line+others))
}
