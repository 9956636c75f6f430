package replay

import (
	"cmp"
	"hash/maphash"
	"iter"

	"github.com/turnkeeper/turnkeeper/events"
)

// Summarize replays a log of any size, and returns what summary makes of each
// turn, in order of first appearance. After an error it also returns the turns as
// far as they were read. With several Cores, summary is called from as many
// goroutines. The options' Logged is not called.
//
// It keeps only a few thousand turns in memory. If a record comes for a turn that
// it has put away, it ranges over records a second time for such turns alone, and
// calls summary for them again. Records must therefore give the same twice, unless
// the options say Once.
func Summarize[T any](records iter.Seq2[events.Record, error], o Options, summary func(*Result) T) ([]T, error) {
	s := summarizer[T]{seed: maphash.MakeSeed(), places: map[uint64]int32{}}
	keep := o.Keep
	o.Keep, o.Logged, o.Cores = nil, nil, max(1, o.Cores)
	for range o.Cores {
		s.shards = append(s.shards, newShard(o, summary))
	}
	err := s.pass(records, keep)

	late := map[events.Key]bool{}
	for _, shard := range s.shards {
		for key := range shard.late {
			late[key] = true
		}
		shard.prepareForLate()
	}
	if len(late) > 0 {
		err = cmp.Or(err, s.pass(records, func(key events.Key) bool { return late[key] }))
	}

	summaries := make([]T, 0, len(s.places))
	for place := range len(s.places) {
		shard, index := s.shards[place%len(s.shards)], place/len(s.shards)
		if index < len(shard.filled) && shard.filled[index] {
			summaries = append(summaries, shard.summaries[index])
		}
	}
	return summaries, err
}

// summarizer numbers the turns as they appear, and deals them out to shards.
type summarizer[T any] struct {
	shards []*shard[T]
	// places finds a turn's number by the hash of its key, which is far smaller.
	seed   maphash.Seed
	places map[uint64]int32
}

// pass gives the shards the records of the turns to keep, and waits for them.
func (s *summarizer[T]) pass(records iter.Seq2[events.Record, error], keep func(events.Key) bool) (err error) {
	var last events.Key
	place := -1 // of the last key, if it is kept
	for record, readErr := range records {
		if readErr != nil {
			err = readErr
			break
		}
		if key := record.Key(); key != last || place < 0 {
			last, place = key, -1
			if keep != nil && !keep(key) {
				continue
			}
			place = s.placeOf(key)
		}
		if !s.shards[place%len(s.shards)].give(record, place/len(s.shards)) {
			break
		}
	}
	for _, shard := range s.shards {
		shard.send()
	}
	for _, shard := range s.shards {
		err = cmp.Or(shard.finish(), err) // A shard's error lies earlier in the log.
	}
	return err
}

func (s *summarizer[T]) placeOf(key events.Key) int {
	hash := maphash.Comparable(s.seed, key)
	place, seen := s.places[hash]
	if !seen {
		place = int32(len(s.places))
		s.places[hash] = place
	}
	return int(place)
}
