package image

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"bailey/packages/machine"
)

// A moduleSet picks modules from an unpacked kernel package.
type moduleSet struct {
	files   map[string]string // by module name
	present map[string]bool   // built in, or picked
	picked  []module          // each after those that it depends on
}

type module struct {
	name string
	code []byte
}

// addModules puts the named modules in the tree, named so that they sort in
// the order of loading. They are stored plain: xz is slow in an emulated kernel.
func addModules(t tree, kernel string, names []string) error {
	set := moduleSet{files: map[string]string{}, present: map[string]bool{}}
	if err := filepath.WalkDir(kernel, set.index); err != nil {
		return err
	}
	for _, name := range names {
		if err := set.pick(moduleName(name)); err != nil {
			return err
		}
	}
	for i, m := range set.picked {
		if err := t.write(fmt.Sprintf("%s/%03d-%s.ko", machine.ModulesDir, i, m.name), m.code, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (s *moduleSet) index(path string, d fs.DirEntry, err error) error {
	switch {
	case err != nil:
		return err
	case strings.Contains(d.Name(), ".ko"):
		s.files[moduleName(path)] = path
	case d.Name() == "modules.builtin":
		list, err := os.ReadFile(path)
		for file := range strings.FieldsSeq(string(list)) {
			s.present[moduleName(file)] = true
		}
		return err
	}
	return nil
}

func (s *moduleSet) pick(name string) error {
	if s.present[name] {
		return nil
	}
	s.present[name] = true
	if s.files[name] == "" {
		return fmt.Errorf(`the kernel has no module %s: correct "KernelModules" in config.json`, name)
	}
	code, needs, err := readModule(s.files[name])
	if err != nil {
		return fmt.Errorf("module %s: %w", name, err)
	}
	for _, need := range needs {
		if err := s.pick(moduleName(need)); err != nil {
			return err
		}
	}
	s.picked = append(s.picked, module{name, code})
	return nil
}

func readModule(path string) (code []byte, needs []string, err error) {
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	r, err := decompress(path, packed)
	if err != nil {
		return nil, nil, err
	}
	if code, err = io.ReadAll(r); err != nil {
		return nil, nil, err
	}
	needs, err = dependencies(code)
	return code, needs, err
}

func dependencies(code []byte) ([]string, error) {
	f, err := elf.NewFile(bytes.NewReader(code))
	if err != nil || f.Section(".modinfo") == nil {
		return nil, err
	}
	info, err := f.Section(".modinfo").Data()
	for field := range strings.SplitSeq(string(info), "\x00") {
		if list, ok := strings.CutPrefix(field, "depends="); ok && list != "" {
			return strings.Split(list, ","), nil
		}
	}
	return nil, err
}

func moduleName(file string) string {
	name, _, _ := strings.Cut(filepath.Base(file), ".ko")
	return strings.ReplaceAll(name, "-", "_")
}
