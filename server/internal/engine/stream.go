package engine

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/page"
	"github.com/turnkeeper/turnkeeper/store"
)

// streamScanBytes bounds what one page reads of a partition while it looks for
// one session's records.
const streamScanBytes = 32 << 20

// streamCursor is a place in every partition. It names only the log's own
// numbers, so it works on any instance.
type streamCursor struct {
	log int64
	// next is the partition to read first, so that a busy one starves no other.
	next int64
	// A place of zero is the oldest record kept.
	places []place
}

func (c *streamCursor) fields() []*int64 {
	fields := []*int64{&c.log, &c.next}
	for i := range c.places {
		fields = append(fields, &c.places[i].seq, &c.places[i].line)
	}
	return fields
}

func (c *streamCursor) String() string {
	var numbers []int64
	for _, field := range c.fields() {
		numbers = append(numbers, *field)
	}
	return page.Stream.Cursor(numbers...)
}

// Stream reads the log from a cursor. It leaves out turns that retention has
// begun to purge, and those declared damaged: either would be half a turn.
func (e *Engine) Stream(ctx context.Context, q events.StreamQuery) (events.StreamPage, error) {
	result, err := e.stream(ctx, q)
	if store.IsLost(err) {
		err = events.Errorf(events.ErrDamaged, "%v; run turnkeeper verify", err)
	}
	return result, coded(err)
}

func (e *Engine) stream(ctx context.Context, q events.StreamQuery) (events.StreamPage, error) {
	if q.Wait < 0 || time.Duration(q.Wait) > events.MaxStreamWait {
		return events.StreamPage{}, page.Invalid("wait", "must be from 0s to %v", events.MaxStreamWait)
	}
	out, err := newRecordPage(q.Paging)
	if err != nil {
		return events.StreamPage{}, err
	}
	cursor, err := e.startStream(ctx, q)
	if err != nil {
		return events.StreamPage{}, err
	}
	runners := e.runnersOf(q.Session)
	behind := func(r *runner) bool { return max(cursor.places[r.log.Partition].seq, 1) <= int64(r.status.Load().seq) }
	more := func() bool { return slices.ContainsFunc(runners, behind) }
	wait, cancel := context.WithTimeout(ctx, time.Duration(q.Wait))
	defer cancel()
	for {
		for i := range runners {
			r := runners[(int(cursor.next)+i)%len(runners)]
			if err := r.stream(ctx, q.Session, &cursor.places[r.log.Partition], out); err != nil {
				return events.StreamPage{}, err
			}
		}
		if len(out.records) > 0 || wait.Err() != nil || e.closing.Load() {
			break
		}
		_ = e.advanced.until(wait, func() bool { return more() || e.closing.Load() })
	}
	if len(out.records) > 0 {
		cursor.next = (cursor.next + 1) % int64(len(e.runners))
	}
	return events.StreamPage{Records: out.records, Next: cursor.String(), More: more()}, nil
}

func (e *Engine) startStream(ctx context.Context, q events.StreamQuery) (*streamCursor, error) {
	id := int64(crc32.ChecksumIEEE([]byte(e.store.Logs[0].ID)))
	cursor := &streamCursor{log: id, places: make([]place, len(e.runners))}
	if q.Cursor != events.CursorNow {
		if err := page.Stream.Parse(q.Cursor, cursor.fields()...); err != nil {
			return nil, err
		}
	}
	if cursor.log != id || cursor.next < 0 || cursor.next >= int64(len(e.runners)) {
		return nil, page.Invalid("cursor", "belongs to another log; start over without one")
	}
	if err := e.catchUp(ctx, q.Session, false, readWait); err != nil {
		return nil, err
	}
	for _, r := range e.runnersOf(q.Session) {
		switch at, end := &cursor.places[r.log.Partition], int64(r.status.Load().seq)+1; {
		case q.Cursor == events.CursorNow:
			at.seq = end
		case at.seq < 0 || at.seq > end:
			return nil, page.Invalid("cursor", "is past the end of the log, which may have been restored from a backup; start over without one")
		}
	}
	return cursor, nil
}

// stream adds to a page what follows a place in this partition.
func (r *runner) stream(ctx context.Context, session string, at *place, out *recordPage) error {
	s := r.status.Load()
	if at.seq == 0 {
		at.seq = int64(s.horizon.Floor)
	}
	if err := r.checkKept(at); err != nil || at.seq > int64(s.seq) || out.budget.Full() {
		return err
	}
	refs, err := r.engine.index.Damaged(ctx, r.log.Partition)
	if err != nil {
		return err
	}
	damaged := map[events.Key]bool{}
	for _, ref := range refs {
		damaged[ref.Key] = true
	}
	chosen := func(e *store.Entry) bool {
		return (session == "" || e.Key.Session == session) && e.First >= s.horizon.Floor && !damaged[e.Key]
	}
	scanned := 0
	for c, err := range r.log.Read(ctx, uint64(at.seq), s.seq, s.horizon.Lost) {
		if err != nil {
			return cmp.Or(r.checkKept(at), err)
		}
		if whole, err := out.add(c, at, chosen); !whole {
			return err
		}
		if scanned += c.Size; scanned > streamScanBytes {
			break
		}
	}
	return nil
}

func (r *runner) checkKept(at *place) error {
	if uint64(at.seq) < r.status.Load().horizon.Floor {
		return page.Invalid("cursor", "is older than the log keeps, so records after it have been purged; start over without one")
	}
	return nil
}
