// Package page holds what every paged query shares: its bounds and its cursors.
package page

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"

	"github.com/turnkeeper/turnkeeper/events"
)

// MaxBytes leaves room for a page in one NATS message.
const MaxBytes = 700 << 10

// Budget is the room left on a page.
type Budget struct {
	limit, items, bytes int
	full                bool
}

// NewBudget checks a query's limit.
func NewBudget(p events.Paging) (*Budget, error) {
	if p.Limit < 0 || p.Limit > events.MaxPage {
		return nil, Invalid("limit", "must be from 1 to %d", events.MaxPage)
	}
	return &Budget{limit: cmp.Or(p.Limit, events.DefaultPage)}, nil
}

// Limit returns the most items that the page may hold.
func (b *Budget) Limit() int { return b.limit }

// Take makes room for an item if there is any. The first always fits.
func (b *Budget) Take(size int) bool {
	if b.items == b.limit || b.items > 0 && b.bytes+size > MaxBytes {
		b.full = true
		return false
	}
	b.items, b.bytes = b.items+1, b.bytes+size
	return true
}

// Empty reports whether no item has been taken.
func (b *Budget) Empty() bool { return b.items == 0 }

// Full reports whether an item has been turned away.
func (b *Budget) Full() bool { return b.full }

// Lines is an [events.StreamPage] with its records as the log has them, so that
// passing them on takes no decoding.
type Lines struct {
	// Records holds JSON Lines.
	Records []byte
	Next    string
	More    bool
}

// AppendJSON adds the page to dst as an [events.StreamPage] is written.
func (p Lines) AppendJSON(dst []byte) []byte {
	dst = append(dst, `{"records":[`...)
	for line := range bytes.Lines(p.Records) {
		dst = append(append(dst, line[:len(line)-1]...), ',')
	}
	dst = append(bytes.TrimSuffix(dst, []byte{','}), `],"next":"`+p.Next+`"`...)
	if p.More {
		dst = append(dst, `,"more":true`...)
	}
	return append(dst, '}')
}

// Kind keeps one query's cursor from being taken for another's.
type Kind byte

// The values of Kind.
const (
	Turns Kind = iota + 1
	Log
	Pending
	Stream
	Feed
)

// Cursor writes a place as opaque text.
func (k Kind) Cursor(place ...int64) string {
	b := []byte{byte(k)}
	for _, n := range place {
		b = binary.AppendVarint(b, n)
	}
	return base64.RawURLEncoding.EncodeToString(b)
}

// Parse reads a cursor into place. An empty one leaves place as it is.
func (k Kind) Parse(cursor string, place ...*int64) error {
	if cursor == "" {
		return nil
	}
	b, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || len(b) == 0 || b[0] != byte(k) {
		return ErrCursor
	}
	b = b[1:]
	for _, n := range place {
		var size int
		*n, size = binary.Varint(b)
		if size <= 0 {
			return ErrCursor
		}
		b = b[size:]
	}
	if len(b) > 0 {
		return ErrCursor
	}
	return nil
}

// ErrCursor refuses a cursor that cannot be read.
var ErrCursor = Invalid("cursor", `is not one that this query gave out; pass the "next" of the page before, or none to start over`)

// Invalid refuses a query for one of its fields.
func Invalid(field, format string, args ...any) error {
	err := events.Errorf(events.ErrInvalidQuery, field+" "+format, args...)
	err.Field = field
	return err
}
