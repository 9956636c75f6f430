package store

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// Commit is what one append stores: whole requests, with their consequences.
type Commit struct {
	// Seq counts a partition's commits from 1.
	Seq  uint64
	Time time.Time
	Horizon
	Entries []Entry
	// Tombstones names the turns that this commit deletes.
	Tombstones []Tombstone
	// Forget is true if a person asked for that, and false for retention.
	Forget bool
	// Padding is a count of meaningless bytes. See [ScrubBytes].
	Padding int

	// Sum is the stored checksum and Size the stored length. Appending and
	// reading set them.
	Sum  uint32
	Size int
}

// Horizon says which earlier commits are absent on purpose. Every commit
// repeats it, so the last one tells retention from damage.
type Horizon struct {
	// Floor is the oldest commit kept. A turn that began before it is gone.
	Floor uint64
	// Lost holds the commits that an operator has agreed to go on without.
	Lost Ranges
	// Expired is the last commit that retention has taken records from, and
	// Deleted the last one with tombstones.
	Expired, Deleted uint64
	// Erasing holds the commits with tombstones whose turns may still be on disk.
	Erasing []uint64
}

// Entry is a run of one turn's records. It starts with an event.
type Entry struct {
	Key events.Key
	// First is the commit that began the turn. Prev is the turn's last commit
	// before this one, or 0.
	First, Prev uint64
	// Live is true if the turn still has timers after these records.
	Live bool
	// Imported is true if the records are history, and were not decided here.
	Imported bool
	// Damaged declares that part of the turn is lost. Such an entry has no records.
	Damaged bool
	// Erased is true for what is left of a deleted turn: no key, and an empty
	// line for each record, so that cursors keep their meaning.
	Erased bool
	// Lines holds the records as JSON Lines.
	Lines []byte
}

// Kept reports whether the entry belongs to a turn that the log still has.
func (e *Entry) Kept(h Horizon) bool { return !e.Erased && e.First >= h.Floor }

// Decode reads one line of an entry. The line has passed its checksum, so if this
// release cannot read it, a later one wrote it: the error is [ErrVersion].
func Decode(d *events.Decoder, line []byte) (events.Record, error) {
	d.Strict = true
	r, err := d.Record(line)
	if err != nil {
		return r, fmt.Errorf("a record was %w (%s)", ErrVersion, events.AsError(err).Message)
	}
	return r, nil
}

// Records decodes the entry's lines, as [Decode] does.
func (e *Entry) Records(d *events.Decoder) iter.Seq2[events.Record, error] {
	return func(yield func(events.Record, error) bool) {
		for line := range bytes.Lines(e.Lines) {
			if !yield(Decode(d, line)) {
				return
			}
		}
	}
}

// Range is a run of commits, both ends included.
type Range struct {
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
}

func (r Range) String() string {
	if r.From == r.To {
		return fmt.Sprint(r.From)
	}
	return fmt.Sprintf("%d to %d", r.From, r.To)
}

// Ranges is a set of commits.
type Ranges []Range

// Contains reports whether seq is in the set.
func (rs Ranges) Contains(seq uint64) bool {
	return slices.ContainsFunc(rs, func(r Range) bool { return r.From <= seq && seq <= r.To })
}

// Add returns the set with r in it.
func (rs Ranges) Add(r Range) Ranges {
	if n := len(rs); n > 0 && rs[n-1].To+1 == r.From {
		rs[n-1].To = r.To
		return rs
	}
	return append(rs, r)
}
