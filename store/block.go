package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/klauspost/compress/zstd"
)

const (
	// cachedBlocks is how many decoded blocks a store keeps, and maxCachedBlock
	// the size past which it keeps none.
	cachedBlocks   = 32
	maxCachedBlock = 1 << 20
)

// blockCompressor works off the commit path, so it can take longer than [Seal] does.
var blockCompressor = sync.OnceValue(func() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false))
	return e
})

// block is a run of commits, which the archive stores as one compressed message.
type block []*Commit

// blockWriter gathers commits into a block.
type blockWriter struct {
	Range
	body []byte
}

// encodeArchived returns a commit's body as a block holds it: without padding,
// and without the records of the entries that drop chooses.
func encodeArchived(dst []byte, c *Commit, drop func(*Commit, *Entry) bool) []byte {
	archived := *c
	archived.Padding, archived.Entries = 0, slices.Clone(c.Entries)
	for i := range archived.Entries {
		if e := &archived.Entries[i]; drop(c, e) {
			*e = Entry{Erased: true, Lines: bytes.Repeat([]byte{'\n'}, bytes.Count(e.Lines, []byte{'\n'}))}
		}
	}
	return archived.appendBody(dst)
}

// add takes a commit's body. The checksum that the commit had in the stream stays
// with it, since indexes know it by that.
func (w *blockWriter) add(c *Commit, body []byte) {
	w.From, w.To = cmp.Or(w.From, c.Seq), c.Seq
	w.body = appendField(binary.BigEndian.AppendUint32(w.body, c.Sum), body)
}

// take returns the block's label and message, and begins another.
func (w *blockWriter) take() (Label, []byte, error) {
	label := Label{Kind: labelBlock, Range: w.Range}
	data, err := seal(nil, w.body, blockCompressor())
	*w = blockWriter{body: w.body[:0]}
	return label, data, err
}

// decodeBlock reads the message that has a label, and returns its unpacked size.
func decodeBlock(label Label, data []byte) (b block, size int, err error) {
	body, err := Unseal(data)
	if err != nil {
		return nil, 0, err
	}
	for r := (reader{rest: body}); len(r.rest) > 0; {
		sum, field := r.fixed(crc32.Size), r.field()
		c, err := decodeBody(data[0], field)
		if err != nil {
			return nil, 0, err
		}
		c.Sum, c.Size = uint32(sum), len(field)
		b = append(b, c)
	}
	if len(b) == 0 || b[0].Seq != label.From || b[len(b)-1].Seq != label.To {
		return nil, 0, errCorrupt
	}
	return b, len(body), nil
}

// commit returns one of the block's commits, or nil.
func (b block) commit(seq uint64) *Commit {
	i, found := slices.BinarySearchFunc(b, seq, func(c *Commit, seq uint64) int { return cmp.Compare(c.Seq, seq) })
	if !found {
		return nil
	}
	return b[i]
}

// blockKey names a block for good, since a message of a volume never changes.
type blockKey struct {
	partition int
	volume    VolumeID
	position  uint64
}

func newBlockCache() *lru.Cache[blockKey, block] {
	cache, _ := lru.New[blockKey, block](cachedBlocks) // It fails only for a size of 0.
	return cache
}
