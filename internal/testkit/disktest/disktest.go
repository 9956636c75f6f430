// Package disktest searches files for what should have been erased.
package disktest

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
)

var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

// Holding returns the files under some folders that have a text, as it is or in a
// Zstandard frame. The folders may be in use.
func Holding(text string, dirs ...string) (paths []string) {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // The option is valid.
	defer decoder.Close()
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			data, _ := os.ReadFile(path) // It may be a folder, or gone by now.
			found := bytes.Contains(data, []byte(text))
			for at := bytes.Index(data, zstdMagic); at >= 0 && !found; at = bytes.Index(data, zstdMagic) {
				unpacked, _ := decoder.DecodeAll(data[at:], nil) // It fails at what follows the frame.
				found, data = bytes.Contains(unpacked, []byte(text)), data[at+1:]
			}
			if found {
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}
