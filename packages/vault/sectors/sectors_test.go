package sectors

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"testing"
)

// A flaky disk loses its power at a sync, and then keeps only some sectors of what was written since the last.
type flaky struct {
	durable, cached []byte
	syncs           int // until the cut; negative for never
	keeps           func(sector int) bool
}

func newDisk() *flaky {
	return &flaky{durable: make([]byte, Size), cached: make([]byte, Size), syncs: -1}
}

func (d *flaky) ReadAt(p []byte, off int64) (int, error)  { return copy(p, d.cached[off:]), nil }
func (d *flaky) WriteAt(p []byte, off int64) (int, error) { return copy(d.cached[off:], p), nil }

func (d *flaky) Sync() error {
	if d.syncs--; d.syncs != -1 {
		copy(d.durable, d.cached)
		return nil
	}
	for at := 0; at < len(d.cached); at += 512 {
		if d.keeps(at % copySize / 512) {
			copy(d.durable[at:], d.cached[at:at+512])
		}
	}
	copy(d.cached, d.durable)
	return errors.New("power cut")
}

func write(t *testing.T, d Disk, data []byte) {
	t.Helper()
	if err := Keyring.Write(d, data); err != nil {
		t.Fatal(err)
	}
}

func TestPowerCutAtAnyPointLeavesOldOrNew(t *testing.T) {
	next := bytes.Repeat([]byte("new."), 300)
	tears := []func(int) bool{
		func(int) bool { return false },
		func(int) bool { return true },
		func(s int) bool { return s == 0 },
		func(s int) bool { return s != 0 },
		func(s int) bool { return s%2 == 1 },
	}
	for _, old := range [][]byte{nil, bytes.Repeat([]byte("old."), 900)} {
		for cut := range 2 {
			for i, tear := range tears {
				for j, again := range tears {
					d := newDisk()
					if old != nil {
						write(t, d, old)
					}
					d.syncs, d.keeps = cut, tear
					if Keyring.Write(d, next) == nil {
						t.Fatal("a cut write was acknowledged")
					}
					d.syncs, d.keeps = 0, again // and once more while it is mended
					_, _ = Keyring.Read(d)
					d.syncs = -1

					got, err := Keyring.Read(d)
					name := fmt.Sprintf("%d bytes before, cut %d, tears %d and %d", len(old), cut, i, j)
					switch isNew := bytes.Equal(got, next); {
					case err != nil || !isNew && !bytes.Equal(got, old):
						t.Fatalf("%s: %.8q, %v", name, got, err)
					case isNew && bytes.Contains(d.durable, []byte("old.")):
						t.Fatalf("%s: the old record is still on the disk", name)
					}
				}
			}
		}
	}
}

func TestDamageIsMendedOrReportedButNeverBlank(t *testing.T) {
	d := newDisk()
	write(t, d, []byte("keys"))
	for i := range 2 {
		d.cached[Keyring.offset(i)+20] ^= 1
		if got, err := Keyring.Read(d); err != nil || string(got) != "keys" {
			t.Fatalf("copy %d damaged: %q, %v", i, got, err)
		}
	}
	if got, err := Header.Read(d); got != nil || err != nil {
		t.Errorf("the other record: %q, %v", got, err)
	}
	d.cached[Keyring.offset(0)] ^= 1
	d.cached[Keyring.offset(1)] ^= 1
	if _, err := Keyring.Read(d); !errors.Is(err, ErrDamaged) {
		t.Errorf("both damaged: %v", err)
	}
}

func TestNewerVersionIsRefusedAndKept(t *testing.T) {
	d := newDisk()
	write(t, d, []byte("keys"))
	first := d.cached[Keyring.offset(0):][:copySize]
	first[len(magic)]++
	sum := sha256.Sum256(first[:sumAt])
	copy(first[sumAt:], sum[:])
	before := bytes.Clone(d.cached)
	if _, err := Keyring.Read(d); !errors.Is(err, ErrNewer) || !bytes.Equal(before, d.cached) {
		t.Errorf("%v, or the disk was changed", err)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add([]byte("keys"), []byte(magic))
	f.Add(make([]byte, MaxData), []byte{})
	f.Add(make([]byte, MaxData+1), []byte{})
	f.Fuzz(func(t *testing.T, data, damage []byte) {
		d := newDisk()
		if err := Header.Write(d, data); (err != nil) != (len(data) > MaxData) {
			t.Fatalf("%d bytes: %v", len(data), err)
		} else if err != nil {
			return
		}
		copy(d.cached[:copySize], damage)
		if got, err := Header.Read(d); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%q, %v", got, err)
		}
	})
}
