package replay

import (
	"cmp"
	"hash/maphash"
	"iter"

	"github.com/turnkeeper/turnkeeper/events"
)

// A turn is put away once this many later ones have begun. One that is still
// open then waits until this many more are in the same case.
const (
	recentTurns = 1024
	openTurns   = 4096
)

// Summarize replays a log of any size, and returns what summary makes of each
// turn, in order of first appearance. After an error it also returns the turns as
// far as they were read.
//
// It keeps only a few thousand turns in memory. If a record comes for a turn that
// it has put away, it ranges over records a second time for such turns alone, and
// calls summary for them again. Records must therefore give the same twice, unless
// the options say Once. Their Logged is not called.
func Summarize[T any](records iter.Seq2[events.Record, error], o Options, summary func(*Result) T) ([]T, error) {
	o.Logged = nil
	s := summarizer[T]{summary: summary, keep: o.Keep, seed: maphash.MakeSeed(), places: map[uint64]int32{}, late: map[events.Key]bool{}}
	o.Keep = s.admits
	s.replayer = New(o)
	var err error
	for record, readErr := range records {
		if err = readErr; err == nil {
			err = s.replayer.Add(record)
		}
		if err == nil && !o.Once && len(s.replayer.results) > recentTurns {
			err = s.retireOldest()
		}
		if err != nil {
			break
		}
	}
	for _, t := range append(s.open, s.replayer.results...) {
		err = cmp.Or(err, s.putAway(t))
	}
	if len(s.late) > 0 {
		o.Keep = func(key events.Key) bool { return s.late[key] }
		s.replayer = New(o)
		err = cmp.Or(err, s.replayer.AddAll(records))
		for _, t := range s.replayer.results {
			err = cmp.Or(err, s.putAway(t))
		}
	}
	return s.collect(), err
}

type summarizer[T any] struct {
	replayer *Replayer
	summary  func(*Result) T
	keep     func(events.Key) bool

	// places finds a turn's summary by the hash of its key.
	seed      maphash.Seed
	places    map[uint64]int32
	summaries []T
	// filled is false at the place of a turn that has had no event.
	filled []bool

	open []*Result
	late map[events.Key]bool
}

// admits gives a new turn its place, and notes a turn that was put away too soon.
func (s *summarizer[T]) admits(key events.Key) bool {
	if s.keep != nil && !s.keep(key) {
		return false
	}
	hash := maphash.Comparable(s.seed, key)
	if _, seen := s.places[hash]; seen {
		s.late[key] = true
		return false
	}
	var none T
	s.places[hash] = int32(len(s.summaries))
	s.summaries, s.filled = append(s.summaries, none), append(s.filled, false)
	return true
}

func (s *summarizer[T]) retireOldest() error {
	t := shift(&s.replayer.results)
	if t.state.Len() == 0 || t.state.Live() {
		s.open = append(s.open, t)
		if len(s.open) <= openTurns {
			return nil
		}
		t = shift(&s.open)
	}
	return s.putAway(t)
}

func shift(queue *[]*Result) *Result {
	first := (*queue)[0]
	(*queue)[0] = nil
	*queue = (*queue)[1:]
	return first
}

func (s *summarizer[T]) putAway(t *Result) error {
	err := inTurn(t.Key, s.replayer.finish(t))
	delete(s.replayer.byKey, t.Key)
	if s.replayer.last == t {
		s.replayer.last = nil
	}
	if t.state.Len() > 0 {
		place := s.places[maphash.Comparable(s.seed, t.Key)]
		s.summaries[place], s.filled[place] = s.summary(t), true
	}
	return err
}

func (s *summarizer[T]) collect() []T {
	kept := s.summaries[:0]
	for i, filled := range s.filled {
		if filled {
			kept = append(kept, s.summaries[i])
		}
	}
	return kept
}
