package attest

import (
	"crypto/sha256"
	"errors"
	"slices"
)

// A Digest is a SHA-256 measurement, or the value of a PCR.
type Digest = [sha256.Size]byte

// markers are what firmware adds to PCR 4 besides programs. They are known by
// their digests, since nothing vouches for the type of a logged event.
var markers = []Digest{
	sha256.Sum256([]byte("Calling EFI Application from Boot Option")),
	sha256.Sum256([]byte("Returning from EFI Application from Boot Option")),
	sha256.Sum256([]byte{0, 0, 0, 0}), // the separator
}

// predict returns the digest of the selected PCRs on a machine that booted the
// image. The log says only where the firmware put its markers.
func (image *Image) predict(eventLog []byte) (Digest, error) {
	boot, err := logged(eventLog, 4)
	if err != nil {
		return Digest{}, err
	}
	programs := slices.DeleteFunc(slices.Clone(boot), func(d Digest) bool { return slices.Contains(markers, d) })
	// The stub may start the kernel through the firmware, which then measures it
	// too. The order matters: whatever runs first can extend the rest.
	if !slices.Equal(programs, []Digest{image.Program}) && !slices.Equal(programs, []Digest{image.Program, image.Kernel}) {
		return Digest{}, errors.New("the firmware started another program")
	}
	pcr4, pcr11 := replay(boot), replay(image.Sections)
	var untouched Digest // no command line, credential or extension from outside the image
	return sha256.Sum256(slices.Concat(pcr4[:], pcr11[:], untouched[:], untouched[:])), nil
}

func replay(measurements []Digest) (pcr Digest) {
	for _, m := range measurements {
		pcr = sha256.Sum256(append(pcr[:], m[:]...))
	}
	return pcr
}
