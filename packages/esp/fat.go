package esp

import (
	"encoding/binary"
	"fmt"
)

// The shape of the file system. The folders take a cluster each, and each
// image's part of the allocation table has its sectors to itself.
const (
	sector, cluster = 512, 4096
	tableAt         = 32 * sector
	tableSize       = Size / cluster * 4
	dataAt          = tableAt + 2*tableSize

	rootFolder, efiFolder, bootFolder = 2, 3, 4

	namesAt    = dataAt + (bootFolder-rootFolder)*cluster
	tablesSize = namesAt + cluster // all but the images

	firstSlot, slotClusters = 128, 240 << 20 / cluster

	entrySize  = 32
	endOfChain = 0x0fffffff
)

const keptName, trialName = "BOOTX64 EFI", "TRIAL   EFI"

var le = binary.LittleEndian

// A layout is all that varies on the partition, the images' bytes aside.
type layout struct{ kept, trial file }

// A file is an image in slot 0 or 1. One of size 0 does not exist.
type file struct {
	slot int
	size int64
}

func (f file) first() int    { return firstSlot + f.slot*slotClusters }
func (f file) offset() int64 { return dataAt + int64(f.first()-rootFolder)*cluster }

func (f file) check() error {
	if f.size <= 0 || f.size > slotClusters*cluster {
		return fmt.Errorf("an image must have from 1 byte to %d MiB", slotClusters*cluster>>20)
	}
	return nil
}

// chain is f's part of the first allocation table.
func (f file) chain(tables []byte) []byte {
	return tables[tableAt+4*f.first():][:4*((f.size+cluster-1)/cluster)]
}

func (l layout) encode() []byte {
	b := make([]byte, tablesSize)
	for _, at := range []int{0, 6 * sector} {
		copy(b[at:], bootSectors())
	}
	le.PutUint32(b[tableAt:], 0x0ffffff8) // a fixed disk
	for n := 1; n <= bootFolder; n++ {
		le.PutUint32(b[tableAt+4*n:], endOfChain)
	}
	const label, folder, plain = 0x08, 0x10, 0x20
	add := func(in, index int, name string, kind byte, first int, size int64) {
		e := b[dataAt+(in-rootFolder)*cluster+index*entrySize:]
		copy(e, fmt.Sprintf("%-11s", name))
		e[11] = kind
		le.PutUint16(e[20:], uint16(first>>16))
		le.PutUint16(e[24:], 1<<5|1) // 1 January 1980, FAT's first day
		le.PutUint16(e[26:], uint16(first))
		le.PutUint32(e[28:], uint32(size))
	}
	add(rootFolder, 0, "BAILEY", label, 0, 0)
	add(rootFolder, 1, "EFI", folder, efiFolder, 0)
	add(efiFolder, 0, ".", folder, efiFolder, 0)
	add(efiFolder, 1, "..", folder, 0, 0)
	add(efiFolder, 2, "BOOT", folder, bootFolder, 0)
	add(bootFolder, 0, ".", folder, bootFolder, 0)
	add(bootFolder, 1, "..", folder, efiFolder, 0)
	for i, f := range []file{l.kept, l.trial} {
		if f.size == 0 {
			continue
		}
		add(bootFolder, 2+i, []string{keptName, trialName}[i], plain, f.first(), f.size)
		chain := f.chain(b)
		for n := range len(chain) / 4 {
			le.PutUint32(chain[4*n:], uint32(f.first()+n+1))
		}
		le.PutUint32(chain[len(chain)-4:], endOfChain)
	}
	copy(b[tableAt+tableSize:dataAt], b[tableAt:])
	return b
}

// decode takes from the folder only what encode could have put there.
func decode(tables []byte) layout {
	find := func(index int, name string) file {
		e := tables[namesAt+index*entrySize:]
		for slot := range 2 {
			f := file{slot, int64(le.Uint32(e[28:]))}
			if string(e[:11]) == name && int(le.Uint16(e[20:]))<<16|int(le.Uint16(e[26:])) == f.first() && f.check() == nil {
				return f
			}
		}
		return file{}
	}
	l := layout{find(2, keptName), find(3, trialName)}
	if l.trial.slot == l.kept.slot {
		l.trial = file{}
	}
	return l
}

// bootSectors returns the parameter block and the information sector of Microsoft's FAT specification.
func bootSectors() []byte {
	b := make([]byte, 2*sector)
	copy(b, "\xeb\x58\x90MSWIN4.1")
	le.PutUint16(b[11:], sector)
	b[13] = cluster / sector
	le.PutUint16(b[14:], tableAt/sector)
	b[16], b[21] = 2, 0xf8    // tables; a fixed disk
	b[24], b[26] = 32, 64     // sectors a track, and heads
	b[48], b[50] = 1, 6       // the information sector, and the copy of both
	b[64], b[66] = 0x80, 0x29 // the drive; a serial number and a label follow
	le.PutUint32(b[28:], Start/sector)
	le.PutUint32(b[32:], Size/sector)
	le.PutUint32(b[36:], tableSize/sector)
	le.PutUint32(b[44:], rootFolder)
	copy(b[67:], "\x00\xe7\x11\xbaBAILEY     FAT32   ")
	copy(b[510:], "\x55\xaaRRaA")
	copy(b[sector+484:], "rrAa\xff\xff\xff\xff\xff\xff\xff\xff") // the free space is not counted
	copy(b[sector+510:], "\x55\xaa")
	return b
}
