package image

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"

	"github.com/klauspost/compress/zstd"
)

// archive packs a folder as an initramfs: cpio's "newc" format under zstd, in
// the order of the names, owned by root and without times. The kernel unpacks
// several of them in a row, each over the one before.
func archive(dir string) ([]byte, error) {
	var cpio bytes.Buffer
	files := os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		mode, data, err := readEntry(files, name, d)
		writeEntry(&cpio, name, mode, data)
		return err
	})
	if err != nil {
		return nil, err
	}
	writeEntry(&cpio, "TRAILER!!!", 0, nil)
	// A boot hashes the archive three times, so size is time, and the kernel need
	// not check it again. The wide window finds what the programs share.
	z, err := zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithWindowSize(32<<20))
	if err != nil {
		return nil, err
	}
	return z.EncodeAll(cpio.Bytes(), nil), z.Close()
}

func readEntry(files fs.FS, name string, d fs.DirEntry) (mode uint32, data []byte, err error) {
	const dir, symlink, regular = 0o040000, 0o120000, 0o100000
	info, err := d.Info()
	switch {
	case err != nil:
		return 0, nil, err
	case info.IsDir():
		return dir | 0o755, nil, nil
	case info.Mode().IsRegular():
		data, err := fs.ReadFile(files, name)
		return regular | uint32(publicMode(info.Mode())), data, err
	}
	target, err := fs.ReadLink(files, name)
	return symlink | 0o777, []byte(target), err
}

func writeEntry(w *bytes.Buffer, name string, mode uint32, data []byte) {
	w.WriteString("070701")
	// Inode, mode, uid, gid, links, time, size, four device numbers, the name's size, checksum.
	for _, field := range []int{0, int(mode), 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0} {
		fmt.Fprintf(w, "%08x", field)
	}
	for _, part := range [][]byte{[]byte(name + "\x00"), data} {
		w.Write(part)
		w.Write(make([]byte, -w.Len()&3))
	}
}
