package index

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/store"
)

// ID is where a turn began: its partition, commit, and entry in that commit. It
// is the same in every index of one log, so cursors can use it.
type ID int64

const (
	entryBits = 15
	seqBits   = 40
)

// NewID returns the ID of the turn that a commit's nth entry begins.
func NewID(partition int, seq uint64, n int) ID {
	return ID(partition)<<(seqBits+entryBits) | ID(seq)<<entryBits | ID(n)
}

// First returns the commit that began the turn.
func (id ID) First() uint64 { return uint64(id) >> entryBits & (1<<seqBits - 1) }

// bounds returns the lowest and highest ID of a partition.
func bounds(partition int) []any {
	return []any{NewID(partition, 0, 0), NewID(partition, 1<<seqBits-1, 1<<entryBits-1)}
}

// Ref says where a turn is in the log.
type Ref struct {
	ID  ID
	Key events.Key
	// Commits holds the turn's records, in rising order.
	Commits []uint64
	// Written is the time of the last of them.
	Written time.Time
	// Live is true while the turn has timers.
	Live bool
	// Damaged is true if part of the turn is lost. It then has no view.
	Damaged bool
}

// Row is a turn as the index keeps it.
type Row struct {
	Ref
	View events.Turn
}

// Stored is a row read back, with its view still packed.
type Stored struct {
	Ref
	views  *viewCodec
	packed []byte
}

// View decodes the turn. The index has the texts of pending decisions only, so
// whole is false if other decisions had any.
func (s *Stored) View() (t events.Turn, whole bool, err error) {
	return s.views.unpack(s.Key, s.packed)
}

const rowColumns = "id, session, turn, class = 0, written, live, sum, commits, view"

func (x *Index) scanRow(row interface{ Scan(...any) error }) (*Stored, error) {
	var (
		s       = Stored{views: x.views}
		written int64
		sum     uint32
		commits []byte
	)
	if err := row.Scan(&s.ID, &s.Key.Session, &s.Key.Turn, &s.Damaged, &written, &s.Live, &sum, &commits, &s.packed); err != nil {
		return nil, err
	}
	if sum != rowSum(commits, s.packed) {
		return nil, ErrCorrupt
	}
	s.Written = time.UnixMicro(written).UTC()
	for seq := uint64(0); len(commits) > 0; {
		step, size := binary.Uvarint(commits)
		seq, commits = seq+step, commits[size:]
		s.Commits = append(s.Commits, seq)
	}
	return &s, nil
}

func appendCommits(b []byte, commits []uint64) []byte {
	var last uint64
	for _, seq := range commits {
		b, last = binary.AppendUvarint(b, seq-last), seq
	}
	return b
}

// rowSum guards what SQLite does not: a flipped bit in a view would be a wrong verdict.
func rowSum(commits, view []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(commits), crc32.IEEETable, view)
}

// Find returns a turn, or nil if the index has none of that name.
func (x *Index) Find(key events.Key) (*Stored, error) {
	digest := store.Digest(key)
	if x.seen.lacks(digest) {
		return nil, nil
	}
	s, err := x.scanRow(x.find.QueryRow(int64(digest), key.Session, key.Turn))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return s, x.check(err)
}

// Live returns a partition's turns that have timers.
func (x *Index) Live(ctx context.Context, partition int) ([]Ref, error) {
	return x.refs(ctx, "INDEXED BY if_live WHERE live AND", partition, func(*Ref) bool { return true })
}

// Damaged returns a partition's damaged turns.
func (x *Index) Damaged(ctx context.Context, partition int) ([]Ref, error) {
	return x.refs(ctx, "INDEXED BY by_class WHERE class = 0 AND", partition, func(*Ref) bool { return true })
}

// Holding returns a partition's turns that have one of some commits. It reads every row.
func (x *Index) Holding(ctx context.Context, partition int, chosen func(seq uint64) bool) ([]Ref, error) {
	return x.refs(ctx, "WHERE", partition, func(r *Ref) bool { return slices.ContainsFunc(r.Commits, chosen) })
}

func (x *Index) refs(ctx context.Context, where string, partition int, keep func(*Ref) bool) (refs []Ref, err error) {
	err = each(ctx, x.queries, "SELECT "+rowColumns+" FROM turns "+where+" id BETWEEN ? AND ?", bounds(partition), func(rows *sql.Rows) error {
		s, err := x.scanRow(rows)
		if err == nil && keep(&s.Ref) {
			refs = append(refs, s.Ref)
		}
		return err
	})
	return refs, x.check(err)
}

// Expired names up to limit of a partition's turns that have no timers and were
// last written before cutoff, the oldest first.
func (x *Index) Expired(ctx context.Context, partition int, cutoff time.Time, limit int) ([]events.Key, error) {
	return x.keys(ctx, "by_age WHERE NOT live AND +id BETWEEN ? AND ? AND written < ? ORDER BY written LIMIT ?",
		append(bounds(partition), cutoff.UnixMicro(), limit)...)
}

// Session names up to limit of a session's turns, damaged ones too.
func (x *Index) Session(ctx context.Context, session string, limit int) ([]events.Key, error) {
	return x.keys(ctx, "by_session WHERE session = ? LIMIT ?", session, limit)
}

func (x *Index) keys(ctx context.Context, where string, args ...any) (keys []events.Key, err error) {
	err = each(ctx, x.queries, "SELECT session, turn FROM turns INDEXED BY "+where, args, func(rows *sql.Rows) error {
		var key events.Key
		err := rows.Scan(&key.Session, &key.Turn)
		keys = append(keys, key)
		return err
	})
	return keys, x.check(err)
}

// Oldest returns the commit that began a partition's oldest turn, or 0 if it has none.
func (x *Index) Oldest(ctx context.Context, partition int) (uint64, error) {
	var id ID
	err := each(ctx, x.queries, "SELECT id FROM turns WHERE id BETWEEN ? AND ? ORDER BY id LIMIT 1", bounds(partition),
		func(rows *sql.Rows) error { return rows.Scan(&id) })
	return id.First(), x.check(err)
}
