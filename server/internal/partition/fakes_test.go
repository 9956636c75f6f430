package partition_test

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/store"
)

var errTimeout = errors.New("timed out")

// dice makes every choice of a simulation, so that its seed decides them all.
type dice struct {
	*rand.Rand
	// faults is the percentage of operations that go wrong.
	faults int
}

func (d *dice) percent(n int) bool { return d.IntN(100) < n }
func (d *dice) fault() bool        { return d.percent(d.faults) }

// fakeStream is a stream that fails in each way that JetStream can.
type fakeStream struct {
	*dice
	// messages keeps even the first purged of them, for the checks to read.
	messages [][]byte
	purged   uint64
	shelf    *fakeShelf
	// delayed holds appends that timed out and are still on their way.
	delayed []store.Message
	// outage counts the appends that are yet to fail in a row.
	outage int

	// These two break what the partition relies on, to show that the checks notice.
	unfenced, answersEarly bool
	powerCut               bool
}

func (s *fakeStream) Append(_ context.Context, seq uint64, data []byte) error {
	m := store.Message{Seq: seq, Data: slices.Clone(data)}
	if s.outage == 0 && s.fault() {
		s.outage = 1 + s.IntN(6)
	}
	if s.outage == 0 {
		return s.land(m)
	}
	s.outage--
	switch n := s.IntN(4); {
	case s.answersEarly:
		// The writer dies after it has answered, and before its commit is stored.
		s.powerCut = true
		return nil
	case n == 0:
		return store.ErrFenced // A replicated stream may refuse a correct write.
	case n == 1:
		s.delayed = append(s.delayed, m)
	case n == 2:
		_ = s.land(m) // Only the acknowledgement is lost.
	}
	return errTimeout
}

func (s *fakeStream) land(m store.Message) error {
	if m.Seq != uint64(len(s.messages))+1 && !s.unfenced {
		return store.ErrFenced
	}
	s.messages = append(s.messages, m.Data)
	return nil
}

func (s *fakeStream) landDelayed() {
	if len(s.delayed) > 0 {
		i := s.IntN(len(s.delayed))
		_ = s.land(s.delayed[i]) // Nobody waits for the result.
		s.delayed = slices.Delete(s.delayed, i, i+1)
	}
}

func (s *fakeStream) Get(_ context.Context, seq uint64) ([]byte, error) {
	switch {
	case s.fault():
		return nil, errTimeout
	case seq > uint64(len(s.messages)) || seq <= s.purged:
		return nil, store.ErrMissing
	}
	return s.messages[seq-1], nil
}

func (s *fakeStream) Scan(_ context.Context, from uint64, limit int) (found []store.Message, _ error) {
	// A replica may be behind, or pass over what it cannot read.
	for seq := max(from, s.purged+1); seq <= uint64(len(s.messages)) && len(found) < limit; seq++ {
		if !s.fault() {
			found = append(found, store.Message{Seq: seq, Data: s.messages[seq-1]})
		}
	}
	return found, nil
}

func (s *fakeStream) Last(context.Context) (uint64, error) {
	if s.fault() {
		return 0, errTimeout
	}
	return uint64(len(s.messages)), nil
}

func (s *fakeStream) Purge(_ context.Context, floor uint64) error {
	return s.shelf.request(func() error {
		s.purged = max(s.purged, floor-1)
		return nil
	})
}

func (s *fakeStream) Restart(context.Context, uint64) error { return errors.ErrUnsupported }

// fakeIndex keeps in memory what the real one keeps in SQLite.
type fakeIndex struct {
	*dice
	at   index.Checkpoint
	rows map[events.Key]index.Row
}

func newFakeIndex(d *dice) *fakeIndex { return &fakeIndex{dice: d, rows: map[events.Key]index.Row{}} }

func (x *fakeIndex) clone() *fakeIndex { return &fakeIndex{x.dice, x.at, maps.Clone(x.rows)} }

func (x *fakeIndex) write(b *index.Batch) error {
	if x.fault() {
		return errTimeout
	}
	deleted := store.Deleted{}.Add(b.Tombstones)
	maps.DeleteFunc(x.rows, func(key events.Key, row index.Row) bool {
		return row.ID.First() < b.Floor || deleted.Has(key, row.ID.First())
	})
	for _, row := range b.Rows {
		row.Commits = slices.Clip(slices.Clone(row.Commits))
		x.rows[row.Key] = row
	}
	x.at = b.Checkpoint
	return nil
}

func (x *fakeIndex) Checkpoint(int) (index.Checkpoint, error) { return x.at, nil }

func (x *fakeIndex) Reset(int) error {
	*x = *newFakeIndex(x.dice)
	return nil
}

func (x *fakeIndex) Find(key events.Key) (*index.Stored, error) {
	if x.fault() {
		return nil, errTimeout
	}
	if row, ok := x.rows[key]; ok {
		return &index.Stored{Ref: row.Ref}, nil
	}
	return nil, nil
}

func (x *fakeIndex) refs(keep func(index.Ref) bool) (refs []index.Ref) {
	for _, row := range x.rows {
		if keep(row.Ref) {
			refs = append(refs, row.Ref)
		}
	}
	slices.SortFunc(refs, func(a, b index.Ref) int { return cmp.Compare(a.ID, b.ID) })
	return refs
}

func (x *fakeIndex) Live(context.Context, int) ([]index.Ref, error) {
	return x.refs(func(r index.Ref) bool { return r.Live }), nil
}

// Expired names every turn, since any may have changed by the time of the job.
func (x *fakeIndex) Expired(context.Context, int, time.Time, int) (keys []events.Key, _ error) {
	for _, ref := range x.refs(func(index.Ref) bool { return true }) {
		keys = append(keys, ref.Key)
	}
	return keys, nil
}

func (x *fakeIndex) Oldest(context.Context, int) (uint64, error) {
	if refs := x.refs(func(index.Ref) bool { return true }); len(refs) > 0 {
		return refs[0].ID.First(), nil
	}
	return 0, nil
}

func encode(v any) string {
	data, err := events.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
