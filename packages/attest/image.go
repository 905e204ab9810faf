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
	"strings"
	"time"

	"bailey/packages/machine"
)

// ManifestFormat is the version of an Image in JSON.
const ManifestFormat = 1

// An Image is the manifest of one owner's UKI: what it is, and what the firmware and the stub measure of it.
type Image struct {
	Format   int               `json:"format"`
	Version  string            `json:"version"`
	Released time.Time         `json:"released,omitzero"`
	Parts    map[string]string `json:"parts,omitempty"`  // their versions
	Legacy   bool              `json:"legacy,omitempty"` // it takes no updates, and does not quote PCR 2

	Size   int64  `json:"size"`
	SHA256 Digest `json:"sha256"`

	Program  Digest `json:"pcr4_image"`  // the Authenticode hash of the whole file
	Kernel   Digest `json:"pcr4_kernel"` // and of the kernel inside it
	Sections Digest `json:"pcr11"`
}

// What an image's .osrel section says of it, besides VERSION_ID.
const (
	ReleasedField = "BAILEY_RELEASED" // in seconds since 1970; 0 if that is not known
	PartPrefix    = "BAILEY_PART_"
)

// stubSections are measured by systemd-stub 252 in this order: each one's name, then its contents.
var stubSections = []string{".linux", ".osrel", ".cmdline", ".initrd", ".splash", ".dtb", ".pcrpkey"}

// ReadImage measures the UKI at path.
func ReadImage(path string) (*Image, error) {
	uki, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("your copy of the image is needed to check the appliance: %w", err)
	}
	image, err := Measure(uki)
	if err != nil {
		return nil, fmt.Errorf("%s is not a unified kernel image: %w", path, err)
	}
	return image, nil
}

// Measure returns the manifest of a UKI.
func Measure(uki []byte) (*Image, error) {
	whole := io.NewSectionReader(bytes.NewReader(uki), 0, int64(len(uki)))
	file, err := pe.NewFile(whole)
	if err != nil {
		return nil, err
	}
	contents := func(name string) *io.SectionReader {
		s := cmp.Or(file.Section(name), &pe.Section{})
		return io.NewSectionReader(whole, int64(s.Offset), int64(s.VirtualSize))
	}
	image := &Image{Format: ManifestFormat, Size: whole.Size(), SHA256: sha256.Sum256(uki)}
	if image.Program, err = authenticode(whole); err != nil {
		return nil, err
	}
	if image.Kernel, err = authenticode(contents(".linux")); err != nil {
		return nil, fmt.Errorf("it holds no kernel: %w", err)
	}
	if image.Sections, err = measureSections(contents); err != nil {
		return nil, err
	}
	osRelease, err := io.ReadAll(contents(".osrel"))
	image.describe(string(osRelease))
	return image, err
}

func measureSections(contents func(string) *io.SectionReader) (Digest, error) {
	var measured []Digest
	for _, name := range stubSections {
		if s := contents(name); s.Size() > 0 {
			sum, err := hash(s)
			if err != nil {
				return Digest{}, err
			}
			measured = append(measured, sha256.Sum256([]byte(name+"\x00")), sum)
		}
	}
	return replay(measured), nil
}

func (image *Image) describe(osRelease string) {
	image.Legacy, image.Parts = true, map[string]string{}
	for line := range strings.Lines(osRelease) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		switch part, isPart := strings.CutPrefix(name, PartPrefix); {
		case isPart:
			image.Parts[strings.ToLower(part)] = value
		case name == "VERSION_ID":
			image.Version = value
		case name == ReleasedField:
			image.Legacy, image.Released = false, machine.ParseReleased(value)
		}
	}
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
