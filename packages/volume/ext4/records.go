package ext4

import "encoding/binary"

// The offsets in this file are those of the kernel's Documentation/filesystems/ext4.

func (p *plan) superblock(group uint32) []byte {
	const (
		hasJournal, extAttr, dirIndex    = 0x4, 0x8, 0x20
		fileType, extents, bits64        = 0x2, 0x40, 0x80
		sparseSuper, largeFile, hugeFile = 0x1, 0x2, 0x8
		dirNlink, extraIsize, checksums  = 0x20, 0x40, 0x400
	)
	free := p.groups * blocksPerGroup
	for g := range p.groups {
		free -= p.used(g)
	}
	b := make([]byte, 1024)
	le.PutUint32(b[0:], p.groups*inodesPerGroup)
	le.PutUint32(b[4:], p.groups*blocksPerGroup)
	le.PutUint32(b[8:], p.groups*128) // only root may take these, so that a copy of a full area fits
	le.PutUint32(b[12:], free)
	le.PutUint32(b[16:], p.groups*inodesPerGroup-lostInode)
	le.PutUint32(b[24:], 2) // blocks of 1024<<2 bytes
	le.PutUint32(b[28:], 2) // and clusters too
	le.PutUint32(b[32:], blocksPerGroup)
	le.PutUint32(b[36:], blocksPerGroup)
	le.PutUint32(b[40:], inodesPerGroup)
	le.PutUint32(b[48:], p.now)  // written
	le.PutUint16(b[54:], 0xffff) // no check after some number of mounts
	le.PutUint16(b[56:], magic)
	le.PutUint16(b[58:], 1)     // clean
	le.PutUint16(b[60:], 2)     // on an error, go read-only
	le.PutUint32(b[64:], p.now) // checked
	le.PutUint32(b[76:], 1)     // revision
	le.PutUint32(b[84:], lostInode)
	le.PutUint16(b[88:], inodeSize)
	le.PutUint16(b[90:], uint16(group))
	le.PutUint32(b[92:], hasJournal|extAttr|dirIndex)
	le.PutUint32(b[96:], fileType|extents|bits64)
	le.PutUint32(b[100:], sparseSuper|largeFile|hugeFile|dirNlink|extraIsize|checksums)
	copy(b[104:], p.uuid[:])
	copy(b[120:136], p.label)
	le.PutUint32(b[224:], journalInode)
	copy(b[236:], p.random[:16])
	b[252] = 1 // hash names with half MD4
	le.PutUint16(b[254:], descriptorSize)
	le.PutUint32(b[264:], p.now) // made
	le.PutUint16(b[348:], inodeExtra)
	le.PutUint16(b[350:], inodeExtra)
	le.PutUint32(b[352:], 1) // hash names as signed bytes
	b[373] = 1               // checksums are CRC32C
	le.PutUint32(b[1020:], crc(b[:1020]))
	return b
}

func (p *plan) descriptors() (table []byte) {
	for g := range p.groups {
		table = append(table, p.descriptor(g)...)
	}
	return wholeBlock(table)
}

func (p *plan) descriptor(group uint32) []byte {
	const inodesUnset, blocksUnset = 0x1, 0x2
	b := make([]byte, descriptorSize)
	flags, freeInodes := uint16(inodesUnset|blocksUnset), uint16(inodesPerGroup)
	if group == 0 {
		flags, freeInodes = flags&^inodesUnset, freeInodes-lostInode
		le.PutUint16(b[16:], 2) // directories
		putSplit(b[26:], b[58:], p.checksum(inodeBitmap()[:inodesPerGroup/8]))
	}
	if group == 0 || group == p.groups-1 { // the last group must have a real bitmap
		flags &^= blocksUnset
		putSplit(b[24:], b[56:], p.checksum(p.blockBitmap(group)))
	}
	le.PutUint32(b[0:], p.blockBitmapAt(group))
	le.PutUint32(b[4:], p.blockBitmapAt(group)+1) // inode bitmap
	le.PutUint32(b[8:], p.blockBitmapAt(group)+2) // inode table
	le.PutUint16(b[12:], uint16(blocksPerGroup-p.used(group)))
	le.PutUint16(b[14:], freeInodes)
	le.PutUint16(b[18:], flags)
	le.PutUint16(b[28:], freeInodes) // never used, and so never read
	le.PutUint16(b[30:], uint16(p.checksum(b, group)))
	return b
}

func putSplit(low, high []byte, n uint32) {
	le.PutUint16(low, uint16(n))
	le.PutUint16(high, uint16(n>>16))
}

func (p *plan) blockBitmap(group uint32) []byte { return bitmap(p.used(group), blocksPerGroup) }

func inodeBitmap() []byte { return bitmap(lostInode, inodesPerGroup) }

// bitmap has its first bits set, and those past size.
func bitmap(first, size uint32) []byte {
	b := make([]byte, BlockSize)
	for i := range uint32(8 * BlockSize) {
		if i < first || i >= size {
			b[i/8] |= 1 << (i % 8)
		}
	}
	return b
}

// inodeExtra is how much of an inode past its first 128 bytes is in use.
const inodeExtra = 32

func (p *plan) inodeTable() []byte {
	const directory, regular = 0o040000, 0o100000
	table := make([]byte, BlockSize)
	p.putInode(table, rootInode, directory|0o755, 3, p.rootAt(), 1)
	p.putInode(table, lostInode, directory|0o700, 2, p.rootAt()+1, 1)
	p.putInode(table, journalInode, regular|0o600, 1, p.rootAt()+2, p.journalBlocks())
	return table
}

// putInode writes an inode whose blocks are one extent.
func (p *plan) putInode(table []byte, number uint32, mode, links uint16, start, blocks uint32) {
	const usesExtents, extentMagic = 0x80000, 0xf30a
	b := table[(number-1)*inodeSize:][:inodeSize]
	le.PutUint16(b[0:], mode)
	le.PutUint32(b[4:], blocks*BlockSize)
	for _, at := range []int{8, 12, 16} { // read, changed, modified
		le.PutUint32(b[at:], p.now)
	}
	le.PutUint16(b[26:], links)
	le.PutUint32(b[28:], blocks*(BlockSize/512))
	le.PutUint32(b[32:], usesExtents)
	le.PutUint16(b[40:], extentMagic)
	le.PutUint16(b[42:], 1) // one extent
	le.PutUint16(b[44:], 4) // of at most four
	le.PutUint16(b[56:], uint16(blocks))
	le.PutUint32(b[60:], start)
	le.PutUint16(b[128:], inodeExtra)
	putSplit(b[124:], b[130:], p.checksum(b, number, 0))
}

type entry struct {
	inode uint32
	name  string
}

// directory returns the one block of a directory that holds only directories.
func (p *plan) directory(inode uint32, entries ...entry) []byte {
	const tail, isDirectory, isTail = BlockSize - 12, 2, 0xde
	b, at := make([]byte, BlockSize), 0
	for i, e := range entries {
		size := 8 + (len(e.name)+3)&^3
		if i == len(entries)-1 {
			size = tail - at
		}
		le.PutUint32(b[at:], e.inode)
		le.PutUint16(b[at+4:], uint16(size))
		b[at+6], b[at+7] = byte(len(e.name)), isDirectory
		copy(b[at+8:], e.name)
		at += size
	}
	le.PutUint16(b[tail+4:], BlockSize-tail)
	b[tail+7] = isTail
	le.PutUint32(b[tail+8:], p.checksum(b[:tail], inode, 0))
	return b
}

// journalSuperblock starts at a random sequence number, so that nothing left
// in the journal's blocks passes for a transaction.
func (p *plan) journalSuperblock() []byte {
	be, b := binary.BigEndian, make([]byte, BlockSize)
	be.PutUint32(b[0:], 0xc03b3998) // magic
	be.PutUint32(b[4:], 4)          // a superblock of version 2
	be.PutUint32(b[12:], BlockSize)
	be.PutUint32(b[16:], p.journalBlocks())
	be.PutUint32(b[20:], 1) // the log's first block
	be.PutUint32(b[24:], be.Uint32(p.random[16:])>>2|1)
	copy(b[48:], p.uuid[:])
	be.PutUint32(b[64:], 1) // users
	return b
}
