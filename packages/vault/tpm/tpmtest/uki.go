package tpmtest

import (
	"debug/pe"
	"os"
	"path/filepath"
	"testing"

	"bailey/packages/attest"
)

const sectorSize = 512

// UKI writes a file in the form of a UKI, with that initramfs, and measures it.
func UKI(t testing.TB, initrd []byte) (path string, image *attest.Image) {
	path = filepath.Join(t.TempDir(), "bailey.efi")
	kernel := program(section{".text", []byte("kernel")})
	uki := program(section{".text", []byte("stub")}, section{".cmdline", []byte("quiet")}, section{".linux", kernel}, section{".initrd", initrd})
	if err := os.WriteFile(path, uki, 0o600); err != nil {
		t.Fatal(err)
	}
	image, err := attest.ReadImage(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, image
}

type section struct {
	name string
	data []byte
}

func program(sections ...section) []byte {
	head := pack([]byte("MZ"), [58]byte{}, uint32(64), []byte("PE\x00\x00"),
		pe.FileHeader{Machine: pe.IMAGE_FILE_MACHINE_AMD64, NumberOfSections: uint16(len(sections)), SizeOfOptionalHeader: 240},
		pe.OptionalHeader64{Magic: 0x20b, SizeOfHeaders: sectorSize, NumberOfRvaAndSizes: 16})
	var body []byte
	for _, s := range sections {
		raw := padded(s.data)
		h := pe.SectionHeader32{VirtualSize: uint32(len(s.data)), SizeOfRawData: uint32(len(raw)), PointerToRawData: uint32(sectorSize + len(body))}
		copy(h.Name[:], s.name)
		head, body = append(head, pack(h)...), append(body, raw...)
	}
	return append(padded(head), body...)
}

func padded(b []byte) []byte { return pack(b, make([]byte, -len(b)&(sectorSize-1))) }
