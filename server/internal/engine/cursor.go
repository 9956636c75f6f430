package engine

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/page"
	"github.com/turnkeeper/turnkeeper/store"
)

// These refuse a cursor that was good once.
var (
	errOtherLog = page.Invalid("cursor", "belongs to another log; start over without one")
	errPastEnd  = page.Invalid("cursor", "is past the end of the log, which may have been restored from a backup; start over without one")
	errPurged   = page.Invalid("cursor", "is older than the log keeps, so records after it have been purged; start over without one")
)

func outdated(err error) bool {
	return errors.Is(err, errOtherLog) || errors.Is(err, errPastEnd) || errors.Is(err, errPurged)
}

// place is the next record to read: a commit, and a line counted over all its
// entries. The zero value is the oldest record kept.
type place struct{ seq, line int64 }

// before reports whether some of the commits up to seq are still to be read.
func (p *place) before(seq uint64) bool { return max(p.seq, 1) <= int64(seq) }

// A taker adds a record to a page, and reports whether there was room for it.
type taker func(entry *store.Entry, line []byte) (bool, error)

// read gives take the records of a commit's chosen entries, and moves the place
// along. It reports whether they all fitted.
func (p *place) read(c *store.Commit, chosen func(*store.Entry) bool, take taker) (bool, error) {
	if p.seq != int64(c.Seq) {
		*p = place{seq: int64(c.Seq)}
	}
	var n int64
	for i := range c.Entries {
		entry := &c.Entries[i]
		if !chosen(entry) {
			n += int64(bytes.Count(entry.Lines, []byte{'\n'}))
			continue
		}
		for line := range bytes.Lines(entry.Lines) {
			n++
			if n <= p.line {
				continue
			}
			fitted, err := take(entry, line)
			if !fitted {
				p.line = n - 1
				return false, err
			}
		}
	}
	*p = place{seq: p.seq + 1}
	return true, nil
}

// firstPassMark begins the text of a cursor in its first pass. No other begins so.
const firstPassMark = "_"

// cursor is a place in every partition. It names only the log's own numbers, so
// it works on any instance.
type cursor struct {
	kind page.Kind
	log  int64
	// next is the partition to read first, so that a busy one starves no other.
	next   int64
	places []place
	// firstPass is true from the oldest record kept until the end is first reached.
	firstPass bool
}

func (c *cursor) fields() []*int64 {
	fields := []*int64{&c.log, &c.next}
	for i := range c.places {
		fields = append(fields, &c.places[i].seq, &c.places[i].line)
	}
	return fields
}

func (c *cursor) String() string {
	var numbers []int64
	for _, field := range c.fields() {
		numbers = append(numbers, *field)
	}
	if c.firstPass {
		return firstPassMark + c.kind.Cursor(numbers...)
	}
	return c.kind.Cursor(numbers...)
}

// openCursor reads a cursor's text, and waits until the partitions that hold a
// session, or all of them, have every commit acknowledged so far.
func (e *Engine) openCursor(ctx context.Context, kind page.Kind, text, session string) (*cursor, error) {
	id := int64(crc32.ChecksumIEEE([]byte(e.store.Logs[0].ID)))
	c := &cursor{kind: kind, log: id, places: make([]place, len(e.runners))}
	text, marked := strings.CutPrefix(text, firstPassMark)
	c.firstPass = marked || text == ""
	var err error
	if text != events.CursorNow {
		err = kind.Parse(text, c.fields()...)
	}
	// Another log may have another number of partitions, so this comes first.
	if c.log != id && c.log != 0 {
		return nil, errOtherLog
	}
	if err != nil || c.log != id || c.next < 0 || c.next >= int64(len(e.runners)) {
		return nil, page.ErrCursor
	}
	if err := e.catchUp(ctx, session, false, readWait); err != nil {
		return nil, err
	}
	for _, r := range e.runnersOf(session) {
		at, end := &c.places[r.log.Partition], int64(r.status.Load().seq)+1
		switch {
		case text == events.CursorNow:
			at.seq = end
		case at.seq < 0 || at.seq > end:
			return nil, errPastEnd
		}
	}
	return c, nil
}
