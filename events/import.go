package events

import (
	"bytes"
	"errors"

	"github.com/klauspost/compress/zstd"
)

// These bound an import that is compressed. They allow for the largest step of a
// log: a close that requeues as many inputs as a turn can have.
const (
	maxUnpackedImport = 64 << 20
	maxImportRecords  = MaxTurnEvents + 1000
)

var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

// CompressImport returns the body of an import as Zstandard. One event and its
// decisions must go in one request, and may be too large for that as they are.
func CompressImport(body []byte) ([]byte, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(body, nil), encoder.Close()
}

// ParseImport reads the body of an import as [ParseRequest] reads a submit: the
// records of one session's turns, as an export has them. The body may be compressed.
func ParseImport(body []byte) ([]Record, error) {
	limit := MaxImportBytes
	if len(body) <= limit && bytes.HasPrefix(body, zstdMagic) {
		var err error
		if body, err = decompressImport(body); err != nil {
			return nil, err
		}
		limit = maxUnpackedImport
	}
	d := borrowDecoder()
	defer d.giveBack()
	var records []Record
	_, err := d.each(body, limit, func() (string, *Error) {
		if len(records) == maxImportRecords {
			return "", Errorf(ErrTooLarge, "the request has more than %d records; send it in parts", maxImportRecords)
		}
		r, err := d.record(new(Event))
		if err != nil {
			return "", err
		}
		records = append(records, r)
		return r.Key().Session, nil
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

func decompressImport(body []byte) ([]byte, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxUnpackedImport))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	body, err = decoder.DecodeAll(body, nil)
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded), errors.Is(err, zstd.ErrWindowSizeExceeded):
		return nil, Errorf(ErrTooLarge, "the request unpacks to more than %d bytes; send it in parts", maxUnpackedImport)
	case err != nil:
		return nil, Errorf(ErrInvalidJSON, "the request is not valid Zstandard: %v", err)
	}
	return body, nil
}
