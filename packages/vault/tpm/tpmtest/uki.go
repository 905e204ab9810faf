package tpmtest

import (
	"crypto/sha256"
	"debug/pe"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"bailey/packages/attest"
)

const sectorSize = 512

// UKI writes a file in the form of a UKI, with that initramfs, and measures it.
func UKI(t testing.TB, initrd []byte) (path string, image *attest.Image) {
	path = filepath.Join(t.TempDir(), "bailey.efi")
	uki := Release(1, initrd)
	if err := os.WriteFile(path, uki, 0o600); err != nil {
		t.Fatal(err)
	}
	image, err := attest.ReadImage(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, image
}

// Release returns such a file, of that date.
func Release(released int, initrd []byte) []byte {
	measured := []section{
		{".linux", program(section{".text", []byte("kernel")})},
		{".osrel", fmt.Appendf(nil, "%s=%d\n", attest.ReleasedField, released)},
		{".initrd", initrd},
	}
	uki := program(append(measured, section{".text", []byte("stub")})...)
	var digests []attest.Digest
	for _, s := range measured {
		digests = append(digests, sha256.Sum256([]byte(s.name+"\x00")), sha256.Sum256(s.data))
	}
	sections.Store(attest.Digest(sha256.Sum256(uki)), digests)
	return uki
}

var sections sync.Map

// Sections returns what the stub measures of an image that Release made.
func Sections(image *attest.Image) []attest.Digest {
	stored, _ := sections.Load(image.SHA256)
	digests, _ := stored.([]attest.Digest)
	return digests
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
