// Package esp writes the boot partition: a FAT32 file system of a fixed shape,
// with two places for an image. The firmware starts the kept image by default,
// and the one on trial only when it is told to.
//
// One sector names both images, so keeping one is a write that a power cut
// cannot tear. Nothing mounts the partition, as nothing on it is trusted.
package esp

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
)

// Where the partition is, in bytes, and the GUID by which the firmware finds it.
const (
	Start = 1 << 20
	Size  = 512 << 20
	GUID  = "ba11e700-0000-4000-8000-000000000001"
)

// TrialPath is the image on trial, as the firmware names it.
const TrialPath = `\EFI\BOOT\TRIAL.EFI`

// A Disk is the partition.
type Disk interface {
	io.ReaderAt
	io.WriterAt
	Sync() error
}

// ErrForeign says that the partition is not in the shape that this package gives it.
var ErrForeign = errors.New("another program has changed the boot partition, so no update can be written safely: write your image to it again")

// Format makes a partition that starts image.
func Format(d io.WriterAt, image []byte) error {
	kept := file{size: int64(len(image))}
	if err := kept.check(); err != nil {
		return err
	}
	_, err1 := d.WriteAt(layout{kept: kept}.encode(), 0)
	_, err2 := d.WriteAt(image, kept.offset())
	return errors.Join(err1, err2)
}

// Stage writes an image beside the kept one. It gets its name only if it has that size and SHA-256.
func Stage(d Disk, image io.Reader, size int64, sum [sha256.Size]byte) error {
	l, err := read(d)
	if err != nil {
		return err
	}
	trial := file{slot: 1 - l.kept.slot, size: size}
	if err := trial.check(); err != nil {
		return err
	}
	if err := (layout{kept: l.kept}).write(d); err != nil {
		return err
	}
	h := sha256.New()
	if _, err := io.Copy(io.NewOffsetWriter(d, trial.offset()), io.TeeReader(io.LimitReader(image, size), h)); err != nil {
		return fmt.Errorf("write the update: %w", err)
	}
	if !bytes.Equal(h.Sum(nil), sum[:]) {
		return errors.New("the update arrived cut or changed, and was not installed: send it again")
	}
	if err := d.Sync(); err != nil {
		return err
	}
	return layout{l.kept, trial}.write(d)
}

// Keep makes the image with that SHA-256 the only one. It may be that already.
func Keep(d Disk, sum [sha256.Size]byte) error {
	l, err := read(d)
	if err != nil {
		return err
	}
	for _, f := range []file{l.trial, l.kept} {
		h := sha256.New()
		if _, err := io.Copy(h, io.NewSectionReader(d, f.offset(), f.size)); err != nil {
			return err
		}
		if f.size > 0 && bytes.Equal(h.Sum(nil), sum[:]) {
			return layout{kept: f}.write(d)
		}
	}
	return ErrForeign
}

// read returns the layout, if the kept image is where a write would leave it alone.
func read(d Disk) (layout, error) {
	found := make([]byte, tablesSize)
	if _, err := d.ReadAt(found, 0); err != nil {
		return layout{}, fmt.Errorf("read the boot partition: %w", err)
	}
	l := decode(found)
	if l.kept.size == 0 || !bytes.Equal(l.kept.chain(found), l.kept.chain(l.encode())) {
		return layout{}, ErrForeign
	}
	return l, nil
}

// write changes the names first, so that no named image loses its clusters. It
// writes only the sectors that differ.
func (l layout) write(d Disk) error {
	found, want := make([]byte, tablesSize), l.encode()
	if _, err := d.ReadAt(found, 0); err != nil {
		return err
	}
	for _, span := range [][2]int{{namesAt, tablesSize}, {0, namesAt}} {
		for at := span[0]; at < span[1]; at += sector {
			if s := want[at:][:sector]; !bytes.Equal(s, found[at:][:sector]) {
				if _, err := d.WriteAt(s, int64(at)); err != nil {
					return err
				}
			}
		}
		if err := d.Sync(); err != nil {
			return err
		}
	}
	return nil
}
