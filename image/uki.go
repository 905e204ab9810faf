package image

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"bailey/packages/attest"
	"bailey/packages/machine"
)

// MaxUKI bounds a UKI. The firmware reads and hashes all of it at each boot.
const MaxUKI = 128 << 20

var cmdline = strings.Join([]string{
	"console=ttyS0,115200", "quiet",
	"panic=10", "oops=panic",
	"lsm=landlock,lockdown,yama,bpf", "lockdown=integrity",
	"slab_nomerge", "randomize_kstack_offset=on", "vsyscall=none", "debugfs=off",
	"cryptomgr.notests",
	"transparent_hugepage=never", // each small service would take its memory 2 MiB at a time
	// The initramfs is the root. gokrazy wants root= all the same, and reads the
	// boot partition that it derives from it: this names one that never exists.
	"root=/dev/loop0p2", "rootfstype=tmpfs",
}, " ")

// UKI makes the one file that the firmware starts and measures.
func (p *Parts) UKI(in Instance) ([]byte, error) {
	own, err := p.instanceArchive(in)
	if err != nil {
		return nil, err
	}
	uki, err := appendSections(p.Stub, []section{
		{".osrel", p.osRelease()},
		{".cmdline", []byte(cmdline)},
		{".initrd", slices.Concat(p.Userland, own)},
		{".linux", p.Kernel},
	})
	if err == nil && in.SecureBoot != nil {
		uki, err = in.SecureBoot.Sign(uki)
	}
	if len(uki) > MaxUKI {
		return nil, fmt.Errorf("the image is %d MiB, over the limit of %d: move large files from config.json to a pack", len(uki)>>20, MaxUKI>>20)
	}
	return uki, err
}

// osRelease is what package attest reads for the manifest.
func (p *Parts) osRelease() []byte {
	text := fmt.Appendf(nil, "ID=bailey\nVERSION_ID=%s\n%s=%d\n", p.Version, attest.ReleasedField, p.Released)
	for _, name := range slices.Sorted(maps.Keys(p.Versions)) {
		text = fmt.Appendf(text, "%s%s=%s\n", attest.PartPrefix, strings.ToUpper(name), p.Versions[name])
	}
	return text
}

func (p *Parts) instanceArchive(in Instance) ([]byte, error) {
	dir, err := os.MkdirTemp("", "bailey-instance-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	err = errors.Join(in.Write(dir),
		tree(dir).write(machine.VersionFile, []byte(p.Version), 0o644),
		tree(dir).write(machine.ReleasedFile, fmt.Append(nil, p.Released), 0o644))
	if err != nil {
		return nil, err
	}
	return archive(dir)
}

type section struct {
	name string
	data []byte
}

// appendSections adds read-only sections to a PE program. What followed the
// program's own sections (symbols, a signature) is dropped.
func appendSections(stub []byte, sections []section) ([]byte, error) {
	f, err := pe.NewFile(bytes.NewReader(stub))
	if err != nil {
		return nil, fmt.Errorf("read the EFI stub: %w", err)
	}
	opt, ok := f.OptionalHeader.(*pe.OptionalHeader64)
	if !ok {
		return nil, errors.New("the EFI stub is not a 64-bit program")
	}
	var table []pe.SectionHeader32
	out := slices.Clone(stub[:endOfSections(f)])
	for _, s := range sections {
		out = pad(out, opt.FileAlignment)
		h := pe.SectionHeader32{
			VirtualSize:      uint32(len(s.data)),
			VirtualAddress:   align(opt.SizeOfImage, max(opt.SectionAlignment, 4096)),
			SizeOfRawData:    align(uint32(len(s.data)), opt.FileAlignment),
			PointerToRawData: uint32(len(out)),
			Characteristics:  pe.IMAGE_SCN_CNT_INITIALIZED_DATA | pe.IMAGE_SCN_MEM_READ,
		}
		copy(h.Name[:], s.name)
		table, out = append(table, h), append(out, s.data...)
		opt.SizeOfImage = align(h.VirtualAddress+h.VirtualSize, opt.SectionAlignment)
		opt.SizeOfInitializedData += h.SizeOfRawData
	}
	out = pad(out, opt.FileAlignment)
	return out, rewriteHeaders(out, f.FileHeader, opt, table)
}

func rewriteHeaders(out []byte, file pe.FileHeader, opt *pe.OptionalHeader64, added []pe.SectionHeader32) error {
	le := binary.LittleEndian
	fileAt := int(le.Uint32(out[0x3c:])) + len("PE\x00\x00")
	optAt := fileAt + binary.Size(file)
	addedAt := optAt + int(file.SizeOfOptionalHeader) + int(file.NumberOfSections)*binary.Size(pe.SectionHeader32{})
	if addedAt+binary.Size(added) > int(opt.SizeOfHeaders) {
		return errors.New("the EFI stub has no room for more sections")
	}
	file.NumberOfSections += uint16(len(added))
	file.PointerToSymbolTable, file.NumberOfSymbols = 0, 0
	opt.CheckSum, opt.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_SECURITY] = 0, pe.DataDirectory{}
	_, err1 := binary.Encode(out[fileAt:], le, file)
	_, err2 := binary.Encode(out[optAt:], le, opt)
	_, err3 := binary.Encode(out[addedAt:], le, added)
	return errors.Join(err1, err2, err3)
}

func endOfSections(f *pe.File) (end uint32) {
	for _, s := range f.Sections {
		end = max(end, s.Offset+s.Size)
	}
	return end
}

func align(n, to uint32) uint32 { return (n + to - 1) / to * to }

func pad(b []byte, to uint32) []byte {
	return append(b, make([]byte, align(uint32(len(b)), to)-uint32(len(b)))...)
}
