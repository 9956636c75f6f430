package index

import (
	"context"
	"database/sql"
	"sync/atomic"
)

// seen is a Bloom filter of the digests of the index's keys. Nearly every lookup is for a new
// turn, and made while requests wait; this answers those without SQLite. Its size
// is fixed, so past some millions of turns it spares fewer lookups.
type seen struct {
	words [1 << 19]atomic.Uint64
	// whole is true once the keys that were in the file at the start are in.
	whole atomic.Bool
}

func (s *seen) bits(h uint64) (*atomic.Uint64, uint64) {
	return &s.words[h>>24%uint64(len(s.words))], 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63)
}

func (s *seen) add(digest uint64) {
	word, bits := s.bits(digest)
	word.Or(bits)
}

// lacks is true only of a key that was never added.
func (s *seen) lacks(digest uint64) bool {
	word, bits := s.bits(digest)
	return s.whole.Load() && word.Load()&bits != bits
}

// fill runs beside the service, so that start-up time does not grow with history.
// If it fails, every lookup goes to SQLite.
func (s *seen) fill(ctx context.Context, db *sql.DB) error {
	err := each(ctx, db, "SELECT digest FROM turns INDEXED BY by_key", nil, func(rows *sql.Rows) error {
		var digest int64
		if err := rows.Scan(&digest); err != nil {
			return err
		}
		s.add(uint64(digest))
		return nil
	})
	s.whole.Store(err == nil)
	return err
}
