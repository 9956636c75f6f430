package jsonl

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decompress returns the content of r, which may be plain, gzip or Zstandard.
// Closing it does not close r.
func Decompress(r io.Reader) (io.ReadCloser, error) {
	head, r := peek(r)
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		content, err := gzip.NewReader(r)
		if err != nil {
			return nil, damaged(err)
		}
		return decompressed{content}, nil
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("\x50\x2a\x4d\x18")): // a frame, or pzstd's index
		content, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, damaged(err)
		}
		return decompressed{content.IOReadCloser()}, nil
	default:
		return io.NopCloser(r), nil
	}
}

// decompressed says whose fault an error is.
type decompressed struct{ io.ReadCloser }

func (d decompressed) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

func damaged(err error) error {
	return fmt.Errorf("the compressed data is damaged or cut off: %v", err) //nolint:errorlint // It must not pass for the end of the text.
}

// Text returns r as UTF-8. UTF-16 shows in its byte order mark, or else in the
// zero byte of its first character.
func Text(r io.Reader) io.Reader {
	head, r := peek(r)
	order := unicode.LittleEndian
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		_, _ = io.CopyN(io.Discard, r, 3) // They have been read already.
		return r
	case len(head) < 2:
		return r
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[1] != 0:
		order = unicode.BigEndian
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0:
	default:
		return r
	}
	return transform.NewReader(r, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
}

// peek returns the first bytes of r, and a reader of all of it.
func peek(r io.Reader) ([]byte, io.Reader) {
	head := make([]byte, 4)
	n, _ := io.ReadFull(r, head) // A failed read comes back on the next one.
	return head[:n], io.MultiReader(bytes.NewReader(head[:n]), r)
}

// lineEnds makes each CR and CRLF one line feed. JSON has them only between values.
type lineEnds struct {
	r       io.Reader
	afterCR bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	for rest := p[:n]; len(rest) > 0; {
		if l.afterCR && rest[0] == '\n' {
			rest[0] = ' '
		}
		i := bytes.IndexByte(rest, '\r')
		l.afterCR = i >= 0
		if i < 0 {
			break
		}
		rest[i] = '\n'
		rest = rest[i+1:]
	}
	return n, err
}
