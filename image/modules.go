package image

import (
	"bytes"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"bailey/packages/machine"
)

// A moduleSet picks modules from an unpacked kernel package.
type moduleSet struct {
	files   map[string]string  // by module name
	read    map[string]*module // so far
	present map[string]bool    // built in, or picked
	picked  []*module          // each after those that it depends on
}

type module struct {
	name, file   string
	packed, code []byte
	info         map[string][]string // the fields of its .modinfo
}

// addModules puts the named modules in the tree, named so that they sort in
// the order of loading. They are stored plain: xz is slow in an emulated kernel.
func addModules(t tree, kernel string, names, drivers []string) error {
	set := moduleSet{files: map[string]string{}, read: map[string]*module{}, present: map[string]bool{}}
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
	return set.addDrivers(t, drivers)
}

// addDrivers leaves them compressed: most are never loaded, and the root is in memory.
func (s *moduleSet) addDrivers(t tree, names []string) error {
	var index []machine.Driver
	for _, name := range names {
		own := moduleSet{files: s.files, read: s.read, present: maps.Clone(s.present)}
		if err := own.pick(moduleName(name)); err != nil {
			return err
		}
		var driver machine.Driver
		for _, m := range own.picked {
			driver = machine.Driver{Aliases: m.info["alias"], Files: append(driver.Files, m.file)} // the last is the one named
			if err := t.write(machine.DriversDir+"/"+m.file, m.packed, 0o644); err != nil {
				return err
			}
		}
		index = append(index, driver)
	}
	data, err := json.Marshal(index)
	return errors.Join(err, t.write(machine.DriversIndex, data, 0o644))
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

func (s *moduleSet) pick(name string) (err error) {
	if s.present[name] {
		return nil
	}
	s.present[name] = true
	if s.files[name] == "" {
		return fmt.Errorf(`the kernel has no module %s: correct "KernelModules" or "KernelDrivers" in config.json`, name)
	}
	if s.read[name] == nil {
		if s.read[name], err = readModule(s.files[name]); err != nil {
			return fmt.Errorf("module %s: %w", name, err)
		}
	}
	for _, need := range s.needs(s.read[name]) {
		if err := s.pick(moduleName(need)); err != nil {
			return err
		}
	}
	s.picked = append(s.picked, s.read[name])
	return nil
}

// needs includes the modules that m would ask for later, when none can be loaded.
func (s *moduleSet) needs(m *module) []string {
	needs := strings.FieldsFunc(strings.Join(m.info["depends"], ","), func(r rune) bool { return r == ',' })
	for soft := range strings.FieldsSeq(strings.Join(m.info["softdep"], " ")) {
		if s.files[moduleName(soft)] != "" {
			needs = append(needs, soft)
		}
	}
	return needs
}

func readModule(path string) (m *module, err error) {
	m = &module{name: moduleName(path), file: filepath.Base(path)}
	if m.packed, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	r, err := decompress(path, m.packed)
	if err != nil {
		return nil, err
	}
	if m.code, err = io.ReadAll(r); err != nil {
		return nil, err
	}
	m.info, err = moduleInfo(m.code)
	return m, err
}

func moduleInfo(code []byte) (map[string][]string, error) {
	f, err := elf.NewFile(bytes.NewReader(code))
	if err != nil || f.Section(".modinfo") == nil {
		return nil, err
	}
	text, err := f.Section(".modinfo").Data()
	info := map[string][]string{}
	for field := range strings.SplitSeq(string(text), "\x00") {
		name, value, _ := strings.Cut(field, "=")
		info[name] = append(info[name], value)
	}
	return info, err
}

func moduleName(file string) string {
	name, _, _ := strings.Cut(filepath.Base(file), ".ko")
	return strings.ReplaceAll(name, "-", "_")
}
