package index

import (
	"context"
	"database/sql"
	"hash/maphash"
	"sync/atomic"

	"github.com/turnkeeper/turnkeeper/events"
)

// seen is a Bloom filter of the index's keys. Nearly every lookup is for a new
// turn, and made while requests wait; this answers those without SQLite. Its size
// is fixed, so past some millions of turns it spares fewer lookups.
type seen struct {
	seed  maphash.Seed
	words [1 << 19]atomic.Uint64
	// whole is true once the keys that were in the file at the start are in.
	whole atomic.Bool
}

func (s *seen) bits(key events.Key) (*atomic.Uint64, uint64) {
	h := maphash.Comparable(s.seed, key)
	return &s.words[h>>24%uint64(len(s.words))], 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63)
}

func (s *seen) add(key events.Key) {
	word, bits := s.bits(key)
	word.Or(bits)
}

// lacks is true only of a key that was never added.
func (s *seen) lacks(key events.Key) bool {
	word, bits := s.bits(key)
	return s.whole.Load() && word.Load()&bits != bits
}

// fill runs beside the service, so that start-up time does not grow with history.
// If it fails, every lookup goes to SQLite.
func (s *seen) fill(ctx context.Context, db *sql.DB) error {
	err := each(ctx, db, "SELECT session, turn FROM turns INDEXED BY by_key", nil, func(rows *sql.Rows) error {
		var key events.Key
		if err := rows.Scan(&key.Session, &key.Turn); err != nil {
			return err
		}
		s.add(key)
		return nil
	})
	s.whole.Store(err == nil)
	return err
}
