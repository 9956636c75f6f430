package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
)

// Version is the format that this release writes. It reads the earlier ones too.
// docs/architecture.md lays them out.
const Version = 2

// MaxMessage is the most that a commit takes up: NATS's default max_payload,
// less room for headers.
const MaxMessage = 1<<20 - 1<<10

const (
	// compressAbove leaves ordinary commits as they are, where compression would
	// cost more than it saves.
	compressAbove = 256 << 10
	maxUnpacked   = 256 << 20

	plain, compressed = 0, 1
	sealSize          = 2 + crc32.Size
)

// The bits of an entry's flags.
const (
	flagLive = 1 << iota
	flagImported
	flagDamaged
	flagErased
	flagUnknown
)

var (
	// ErrTooLarge means that a message does not fit, even when compressed.
	ErrTooLarge = errors.New("too large for one NATS message")
	// ErrVersion means that a later release wrote the data.
	ErrVersion = errors.New("written by a later release of Turnkeeper; upgrade")

	errCorrupt = errors.New("the message is corrupt")
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	// Their options are constant and valid, so neither constructor fails.
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxUnpacked))
		return d
	})
)

// Seal appends body to dst as one NATS message: versioned, checksummed and, if
// large, compressed.
func Seal(dst, body []byte) ([]byte, error) {
	if len(body) > compressAbove {
		return seal(dst, body, compressor())
	}
	return seal(dst, body, nil)
}

func seal(dst, body []byte, compressor *zstd.Encoder) ([]byte, error) {
	start := len(dst)
	if compressor != nil {
		dst = compressor.EncodeAll(body, append(dst, Version, compressed))
	} else {
		dst = append(append(dst, Version, plain), body...)
	}
	dst = binary.BigEndian.AppendUint32(dst, crc32.Checksum(dst[start:], castagnoli))
	if len(dst)-start > MaxMessage || len(body) > maxUnpacked {
		return nil, ErrTooLarge
	}
	return dst, nil
}

// Fits reports whether a commit of these entries would take up at most size bytes.
func Fits(entries []Entry, size int) bool {
	sealed, err := Seal(nil, (&Commit{Entries: entries}).appendBody(nil))
	return err == nil && len(sealed) <= size
}

// Unseal checks a message that [Seal] made and returns its body.
func Unseal(data []byte) ([]byte, error) {
	if len(data) < sealSize {
		return nil, errCorrupt
	}
	end := len(data) - crc32.Size
	switch {
	case crc32.Checksum(data[:end], castagnoli) != checksum(data):
		return nil, errCorrupt
	case data[0] > Version || data[1] > compressed:
		return nil, fmt.Errorf("format %d was %w", data[0], ErrVersion)
	case data[1] == compressed:
		return decompressor().DecodeAll(data[2:end], nil)
	}
	return data[2:end], nil
}

func checksum(sealed []byte) uint32 { return binary.BigEndian.Uint32(sealed[len(sealed)-crc32.Size:]) }

// appendBody adds the commit to b, ready to be sealed.
func (c *Commit) appendBody(b []byte) []byte {
	b = appendNumbers(b, c.Seq, uint64(c.Time.UnixMicro()), c.Floor, uint64(len(c.Lost)))
	for _, r := range c.Lost {
		b = appendNumbers(b, r.From, r.To)
	}
	b = appendNumbers(b, c.Expired, c.Deleted, uint64(len(c.Erasing)))
	b = appendNumbers(b, c.Erasing...)
	b = appendNumbers(b, uint64(len(c.Tombstones))<<1|bit(c.Forget, 1))
	for _, t := range c.Tombstones {
		b = binary.BigEndian.AppendUint64(appendNumbers(b, t.From, t.To-t.From), t.Digest)
	}
	b = appendField(b, padding(c.Padding))
	for i := range c.Entries {
		e := &c.Entries[i]
		flags := bit(e.Live, flagLive) | bit(e.Imported, flagImported) | bit(e.Damaged, flagDamaged) | bit(e.Erased, flagErased)
		b = appendNumbers(b, flags, e.First, e.Prev)
		b = appendField(appendField(appendField(b, e.Key.Session), e.Key.Turn), e.Lines)
	}
	return b
}

func bit(set bool, flag uint64) uint64 {
	if set {
		return flag
	}
	return 0
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func appendField[T string | []byte](b []byte, field T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(field))), field...)
}

// decode reads the message stored at seq. Its entries' lines may alias data.
func decode(seq uint64, data []byte) (*Commit, error) {
	body, err := Unseal(data)
	if err != nil {
		return nil, err
	}
	c, err := decodeBody(data[0], body)
	if err != nil {
		return nil, err
	}
	if c.Seq != seq {
		return nil, errCorrupt
	}
	c.Sum, c.Size = checksum(data), len(data)
	return c, nil
}

func decodeBody(version byte, body []byte) (*Commit, error) {
	r := reader{rest: body}
	c := &Commit{Seq: r.number(), Time: time.UnixMicro(int64(r.number())).UTC()}
	c.Floor = r.number()
	for n := r.number(); n > 0 && !r.short; n-- {
		c.Lost = append(c.Lost, Range{From: r.number(), To: r.number()})
	}
	if version > 1 {
		r.deletions(c)
		c.Padding = len(r.field())
	}
	for len(r.rest) > 0 {
		flags := r.number()
		if flags >= flagUnknown {
			return nil, fmt.Errorf("an entry was %w", ErrVersion)
		}
		e := Entry{Live: flags&flagLive != 0, Imported: flags&flagImported != 0, Damaged: flags&flagDamaged != 0, Erased: flags&flagErased != 0}
		e.First, e.Prev = r.number(), r.number()
		e.Key.Session, e.Key.Turn, e.Lines = string(r.field()), string(r.field()), r.field()
		c.Entries = append(c.Entries, e)
	}
	if r.short {
		return nil, errCorrupt
	}
	return c, nil
}

func (r *reader) deletions(c *Commit) {
	c.Expired, c.Deleted = r.number(), r.number()
	for n := r.number(); n > 0 && !r.short; n-- {
		c.Erasing = append(c.Erasing, r.number())
	}
	count := r.number()
	c.Forget = count&1 != 0
	for n := count >> 1; n > 0 && !r.short; n-- {
		var t Tombstone
		t.From = r.number()
		t.To, t.Digest = t.From+r.number(), r.fixed(8)
		c.Tombstones = append(c.Tombstones, t)
	}
}

// reader takes a body apart. Past its end it returns zeros and sets short.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		*r = reader{short: true}
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) field() []byte {
	n := r.number()
	if n > uint64(len(r.rest)) {
		*r = reader{short: true}
		return nil
	}
	field := r.rest[:n:n]
	r.rest = r.rest[n:]
	return field
}

// fixed reads a big-endian number of so many bytes.
func (r *reader) fixed(size int) (n uint64) {
	if size > len(r.rest) {
		*r = reader{short: true}
		return 0
	}
	for _, b := range r.rest[:size] {
		n = n<<8 | uint64(b)
	}
	r.rest = r.rest[size:]
	return n
}
