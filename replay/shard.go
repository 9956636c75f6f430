package replay

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/turnkeeper/turnkeeper/events"
)

// A turn is put away once recentTurns later ones have begun. One that is still
// open then waits until openTurns more are in the same case.
const (
	recentTurns = 1024
	openTurns   = 1024
)

// A shard's goroutine takes records in batches of this size, and lags by at most so many.
const (
	batchRecords = 512
	batchesAhead = 4
)

// shard decides a share of the turns. If it is one of several, it does so on a
// goroutine of its own, which owns the fields below batches until finish.
type shard[T any] struct {
	options Options
	summary func(*Result) T

	filling        *batch
	batches, spare chan *batch
	running        sync.WaitGroup
	failed         atomic.Bool

	replayer  *Replayer
	err       error
	summaries []T
	// filled is false at the index of a turn that has had no event.
	filled []bool
	open   []*Result
	// late has the turns that were put away too soon.
	late map[events.Key]bool
}

type batch struct {
	records []events.Record
	indexes []int
	// copies are what the records point to, where the reader may reuse its events.
	copies []events.Event
}

func newShard[T any](o Options, summary func(*Result) T) *shard[T] {
	return &shard[T]{options: o, summary: summary, replayer: New(o), late: map[events.Key]bool{}}
}

// give takes a record of the shard's turn with that index, and reports whether to go on.
func (s *shard[T]) give(record events.Record, index int) bool {
	if s.options.Cores == 1 {
		s.add(record, index)
		return s.err == nil
	}
	if s.filling == nil {
		select {
		case s.filling = <-s.spare:
		default:
			s.filling = &batch{copies: make([]events.Event, batchRecords)}
		}
	}
	b := s.filling
	if record.Event != nil && s.options.NoLog {
		record.Event = copyEvent(&b.copies[len(b.records)], record.Event)
	}
	b.records, b.indexes = append(b.records, record), append(b.indexes, index)
	if len(b.records) == batchRecords {
		s.send()
	}
	return !s.failed.Load()
}

// send hands the batch in the making to the goroutine, which the first one starts.
func (s *shard[T]) send() {
	if s.filling == nil {
		return
	}
	if s.batches == nil {
		s.batches, s.spare = make(chan *batch, batchesAhead), make(chan *batch, batchesAhead+2)
		s.running.Go(s.run)
	}
	s.batches <- s.filling
	s.filling = nil
}

func (s *shard[T]) run() {
	for b := range s.batches {
		for i := 0; i < len(b.records) && s.err == nil; i++ {
			s.add(b.records[i], b.indexes[i])
		}
		s.failed.Store(s.err != nil)
		b.records, b.indexes = b.records[:0], b.indexes[:0]
		s.spare <- b
	}
}

// finish stops the goroutine, and puts away every turn that is left.
func (s *shard[T]) finish() error {
	if s.batches != nil {
		close(s.batches)
		s.running.Wait()
		s.batches, s.spare = nil, nil
	}
	for _, t := range append(s.open, s.replayer.results...) {
		s.putAway(t)
	}
	s.open, s.replayer.results = nil, nil
	return s.err
}

// prepareForLate makes the shard keep the turns of a second pass to its end.
func (s *shard[T]) prepareForLate() { s.late, s.options.Once = nil, true }

func (s *shard[T]) add(record events.Record, index int) {
	r := s.replayer
	known := r.last != nil && r.last.index == index || r.byKey[record.Key()] != nil
	if !known && index < len(s.summaries) && s.late != nil {
		s.late[record.Key()] = true
		return
	}
	s.err = r.Add(record)
	if known {
		return
	}
	r.last.index = index
	if index == len(s.summaries) {
		var none T
		s.summaries, s.filled = append(s.summaries, none), append(s.filled, false)
	}
	if !s.options.Once && len(r.results)*s.options.Cores > recentTurns {
		s.retireOldest()
	}
}

func (s *shard[T]) retireOldest() {
	t := shift(&s.replayer.results)
	if t.state.Len() == 0 || t.state.Live() {
		s.open = append(s.open, t)
		if len(s.open)*s.options.Cores <= openTurns {
			return
		}
		t = shift(&s.open)
	}
	s.putAway(t)
}

func shift(queue *[]*Result) *Result {
	first := (*queue)[0]
	(*queue)[0] = nil
	*queue = (*queue)[1:]
	return first
}

func (s *shard[T]) putAway(t *Result) {
	s.err = cmp.Or(s.err, inTurn(t.Key, s.replayer.finish(t)))
	delete(s.replayer.byKey, t.Key)
	if s.replayer.last == t {
		s.replayer.last = nil
	}
	if t.state.Len() > 0 {
		s.summaries[t.index], s.filled[t.index] = s.summary(t), true
	}
}
