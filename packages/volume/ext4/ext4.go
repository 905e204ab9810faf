// Package ext4 makes an empty ext4 file system with a journal and checksums.
//
// It writes a few hundred KiB whatever the size, and relies on nothing in the
// blocks that it skips, which under dm-crypt read as noise: unused groups are
// marked as such, and the kernel sets them up when it first needs them. The
// formatter of diskfs/go-diskfs 1.9 writes 643 MiB for 16 GiB, and e2fsck
// rejects its resize inode.
package ext4

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"time"
)

// A file system is a whole number of groups.
const (
	BlockSize = 4096
	GroupSize = blocksPerGroup * BlockSize
)

const (
	blocksPerGroup = 8 * BlockSize
	inodesPerGroup = 8192
	inodeSize      = 256
	tableBlocks    = inodesPerGroup * inodeSize / BlockSize
	descriptorSize = 64
	maxGroups      = 1 << 16

	superOffset = 1024
	magic       = 0xef53

	rootInode, journalInode, lostInode = 2, 8, 11
)

var le = binary.LittleEndian

// A plan is the file system to be made. Each group begins with a copy of the
// superblock and the descriptors if it has one, its two bitmaps and its inode
// table. In group 0 the root, lost+found and the journal follow.
type plan struct {
	groups uint32
	label  string
	uuid   [16]byte
	random [20]byte // the seed of directory hashes, and the journal's first sequence number
	now    uint32
}

// Format makes a file system in the first size bytes of f. The superblock is
// written last, so a cut leaves either no file system or a whole one.
func Format(f *os.File, size int64, label string) error {
	groups := size / GroupSize
	if groups < 1 || groups > maxGroups {
		return fmt.Errorf("a file system must have from %d MiB to %d GiB", GroupSize>>20, int64(maxGroups*GroupSize)>>30)
	}
	p := &plan{groups: uint32(groups), label: label, now: uint32(time.Now().Unix())}
	rand.Read(p.uuid[:])
	rand.Read(p.random[:])
	for block, data := range p.blocks() {
		if _, err := f.WriteAt(data, int64(block)*BlockSize); err != nil {
			return err
		}
	}
	if err := f.Sync(); err != nil {
		return err
	}
	if _, err := f.WriteAt(wholeBlock(append(make([]byte, superOffset), p.superblock(0)...)), 0); err != nil {
		return err
	}
	return f.Sync()
}

// Probe returns the label and the size of the file system in r. If there is none, the size is 0.
func Probe(r io.ReaderAt) (label string, size int64, err error) {
	b := make([]byte, 1024)
	if _, err := r.ReadAt(b, superOffset); err != nil {
		return "", 0, err
	}
	if le.Uint16(b[56:]) != magic || le.Uint32(b[32:]) != blocksPerGroup {
		return "", 0, nil
	}
	return string(bytes.TrimRight(b[120:136], "\x00")), int64(le.Uint32(b[4:])) * BlockSize, nil
}

// blocks returns all that is to be written but the first superblock, by block number.
func (p *plan) blocks() map[uint32][]byte {
	blocks := map[uint32][]byte{
		p.blockBitmapAt(0):            p.blockBitmap(0),
		p.blockBitmapAt(p.groups - 1): p.blockBitmap(p.groups - 1),
		p.blockBitmapAt(0) + 1:        inodeBitmap(),
		p.blockBitmapAt(0) + 2:        p.inodeTable(),
		p.rootAt():                    p.directory(rootInode, entry{rootInode, "."}, entry{rootInode, ".."}, entry{lostInode, "lost+found"}),
		p.rootAt() + 1:                p.directory(lostInode, entry{lostInode, "."}, entry{rootInode, ".."}),
		p.rootAt() + 2:                p.journalSuperblock(),
	}
	descriptors := p.descriptors()
	for g := range p.groups {
		if hasCopy(g) {
			blocks[g*blocksPerGroup+1] = descriptors
		}
		if hasCopy(g) && g > 0 {
			blocks[g*blocksPerGroup] = wholeBlock(p.superblock(g))
		}
	}
	return blocks
}

// hasCopy reports whether a group holds the superblock: 0 and the powers of 3, 5 and 7 do.
func hasCopy(group uint32) bool {
	for _, base := range []uint32{3, 5, 7} {
		n := group
		for n > 1 && n%base == 0 {
			n /= base
		}
		if n <= 1 {
			return true
		}
	}
	return false
}

func (p *plan) blockBitmapAt(group uint32) uint32 {
	at := group * blocksPerGroup
	if hasCopy(group) {
		at += 1 + (p.groups*descriptorSize+BlockSize-1)/BlockSize
	}
	return at
}

func (p *plan) rootAt() uint32 { return p.blockBitmapAt(0) + 2 + tableBlocks }

// journalBlocks is 4 MiB for each GiB, within bounds.
func (p *plan) journalBlocks() uint32 { return min(max(p.groups*128, 1024), 16384) }

// used is how many blocks of a group are taken, all at its start.
func (p *plan) used(group uint32) uint32 {
	if group == 0 {
		return p.rootAt() + 2 + p.journalBlocks()
	}
	return p.blockBitmapAt(group) + 2 + tableBlocks - group*blocksPerGroup
}

// checksum is ext4's CRC32C of the file system's UUID, some numbers and data.
func (p *plan) checksum(data []byte, numbers ...uint32) uint32 {
	head := p.uuid[:]
	for _, n := range numbers {
		head = le.AppendUint32(head, n)
	}
	return crc(append(head, data...))
}

func crc(data []byte) uint32 { return ^crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func wholeBlock(b []byte) []byte { return append(b, make([]byte, -len(b)&(BlockSize-1))...) }
