package attest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"debug/pe"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// An Image is what the firmware and the stub measure of a UKI.
type Image struct {
	Program  Digest   // the whole file, into PCR 4
	Kernel   Digest   // the kernel inside it, into PCR 4
	Sections []Digest // into PCR 11
}

// stubSections are measured by systemd-stub 252 in this order: each one's name, then its contents.
var stubSections = []string{".linux", ".osrel", ".cmdline", ".initrd", ".splash", ".dtb", ".pcrpkey"}

// ReadImage measures the UKI at path.
func ReadImage(path string) (*Image, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("your copy of the image is needed to check the appliance: %w", err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	image, err := measure(io.NewSectionReader(f, 0, info.Size()))
	if err != nil {
		return nil, fmt.Errorf("%s is not a unified kernel image: %w", path, err)
	}
	return image, nil
}

func measure(uki *io.SectionReader) (*Image, error) {
	file, err := pe.NewFile(uki)
	if err != nil {
		return nil, err
	}
	contents := func(s *pe.Section) *io.SectionReader {
		return io.NewSectionReader(uki, int64(s.Offset), int64(s.VirtualSize))
	}
	kernel := file.Section(".linux")
	if kernel == nil {
		return nil, errors.New("it holds no kernel")
	}
	var image Image
	if image.Program, err = authenticode(uki); err != nil {
		return nil, err
	}
	if image.Kernel, err = authenticode(contents(kernel)); err != nil {
		return nil, err
	}
	for _, name := range stubSections {
		if s := file.Section(name); s != nil && s.VirtualSize > 0 {
			sum, err := hash(contents(s))
			if err != nil {
				return nil, err
			}
			image.Sections = append(image.Sections, sha256.Sum256([]byte(name+"\x00")), sum)
		}
	}
	return &image, nil
}

// authenticode hashes a PE program as firmware does: without its checksum and its signatures.
func authenticode(program *io.SectionReader) (Digest, error) {
	file, err := pe.NewFile(program)
	if err != nil {
		return Digest{}, err
	}
	header, ok := file.OptionalHeader.(*pe.OptionalHeader64)
	var signatureAt [4]byte
	if _, err := program.ReadAt(signatureAt[:], 0x3c); err != nil || !ok {
		return Digest{}, errors.New("not a 64-bit EFI program")
	}
	span := func(from, to int64) io.Reader {
		if to <= from {
			return bytes.NewReader(nil)
		}
		return io.NewSectionReader(program, from, to-from)
	}
	optional := int64(binary.LittleEndian.Uint32(signatureAt[:])) + 24
	checksum, certificates := optional+64, optional+144
	hashed := int64(header.SizeOfHeaders)
	parts := []io.Reader{span(0, checksum), span(checksum+4, certificates), span(certificates+8, hashed)}
	for _, s := range slices.SortedFunc(slices.Values(file.Sections), func(a, b *pe.Section) int { return cmp.Compare(a.Offset, b.Offset) }) {
		parts = append(parts, span(int64(s.Offset), int64(s.Offset)+int64(s.Size)))
		hashed += int64(s.Size)
	}
	end := program.Size() - int64(header.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_SECURITY].Size)
	return hash(io.MultiReader(append(parts, span(hashed, end))...))
}

func hash(r io.Reader) (Digest, error) {
	h := sha256.New()
	_, err := io.Copy(h, r)
	return Digest(h.Sum(nil)), err
}
