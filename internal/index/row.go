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

// Stored is a row read back, with its view still encoded.
type Stored struct {
	Ref
	JSON []byte
}

// View decodes the turn.
func (s *Stored) View() (t events.Turn, err error) {
	err = events.Unmarshal(s.JSON, &t)
	return t, err
}

const rowColumns = "id, session, turn, class = 0, written, live, sum, commits, view"

func scanRow(row interface{ Scan(...any) error }) (*Stored, error) {
	var (
		s       Stored
		written int64
		sum     uint32
		commits []byte
	)
	if err := row.Scan(&s.ID, &s.Key.Session, &s.Key.Turn, &s.Damaged, &written, &s.Live, &sum, &commits, &s.JSON); err != nil {
		return nil, err
	}
	if sum != rowSum(commits, s.JSON) {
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
	if x.seen.lacks(key) {
		return nil, nil
	}
	s, err := scanRow(x.find.QueryRow(key.Session, key.Turn))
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
		s, err := scanRow(rows)
		if err == nil && keep(&s.Ref) {
			refs = append(refs, s.Ref)
		}
		return err
	})
	return refs, x.check(err)
}

// Expired looks at up to limit of a partition's turns from floor on, oldest
// first. It returns the commit that began the first one that is live or was
// written since cutoff, or the last it looked at; or 0 if all have expired.
func (x *Index) Expired(partition int, floor uint64, cutoff time.Time, limit int) (keep uint64, expired int, err error) {
	args := []any{cutoff.UnixMicro(), NewID(partition, floor, 0), bounds(partition)[1]}
	err = each(context.Background(), x.lookups, "SELECT id, live OR written >= ? FROM turns WHERE id BETWEEN ? AND ? ORDER BY id", args, func(rows *sql.Rows) error {
		var (
			id   ID
			kept bool
		)
		if err := rows.Scan(&id, &kept); err != nil {
			return err
		}
		// Stopping within the floor's own commit would never raise the floor.
		if kept || expired >= limit && id.First() > floor {
			keep = id.First()
			return errStop
		}
		expired++
		return nil
	})
	return keep, expired, x.check(err)
}
