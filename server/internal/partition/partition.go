// Package partition is the state machine of one partition of the log. It either
// follows the log, folding what was committed, or leads it: stepping requests
// and timers into a draft, committing that, and only then answering.
//
// It has no goroutine and no clock. One caller drives it and tells it the time,
// which is how the simulation runs this same code from a seed.
package partition

import (
	"container/list"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/settlement"
	"github.com/turnkeeper/turnkeeper/store"
)

// Config is what a partition works with.
type Config struct {
	Log      *store.Log
	Index    Index
	Sink     Sink
	Policies *settlement.Policies
	Logger   *zap.Logger
	// Shared means that another process may lead without this one knowing. Even
	// a refusal or a repeat then waits for a commit, which the fence can stop.
	Shared bool
	// Cached is how many turns without timers stay in memory.
	Cached int
	// Resident is how many turns that only wait for a timer keep their state. The
	// others are read again when they are needed.
	Resident int
}

// Index is the part of [index.Index] that a partition reads. The caller does the
// writing, with what [Partition.Flush] returns.
type Index interface {
	Checkpoint(partition int) (index.Checkpoint, error)
	Reset(partition int) error
	Find(events.Key) (*index.Stored, error)
	Live(ctx context.Context, partition int) ([]index.Ref, error)
}

// Sink is told what this partition commits. What it is given is valid only
// during the call.
type Sink interface {
	// Folded is given every commit, whoever wrote it, before anything else tells of it.
	Folded(*store.Commit)
	// Committed comes before the commit's answers, and the others after them.
	Committed(Report)
	Event(key events.Key, line []byte)
	Decision(*events.Decision)
}

// Report describes a commit that is on disk.
type Report struct {
	Seq             uint64
	Requests, Bytes int
	// Records holds what was decided here. Imported counts the events of history.
	Records  []events.Record
	Imported int
	// TimerLate is how overdue the latest of the commit's timers was.
	TimerLate time.Duration
}

// Partition is not safe for concurrent use. Between [Partition.Do] or
// [Partition.Fire] and the next [Partition.Commit] its turns run ahead of the
// log, and no other method that reads or changes them may be called.
type Partition struct {
	c Config

	// seq and sum are those of the last commit folded.
	seq     uint64
	sum     uint32
	horizon store.Horizon

	// turns holds every turn that is live or that the index has yet to hold, so
	// a turn that is in neither place does not exist.
	turns     map[events.Key]*turn
	live      int
	cache     list.List
	cacheSize int
	// waiting holds the live turns whose state may be dropped, the latest first.
	waiting list.List

	dirty, flushing  []*turn
	indexed, offered index.Checkpoint
	deletions        deletions

	leading bool
	// unsure is true from a failed append until one succeeds.
	unsure bool
	draft  draft
	timers timers
	// workers counts the turns that depend on each worker.
	workers map[string]int
	losses  []loss

	// loaded is what the job in hand has read ahead.
	loaded  map[events.Key]*Loaded
	decoder events.Decoder
}

// Seq returns the number of the last commit that the partition holds.
func (p *Partition) Seq() uint64 { return p.seq }

// Horizon returns what is gone from the log on purpose.
func (p *Partition) Horizon() store.Horizon { return p.horizon }

// Live counts the turns that have timers.
func (p *Partition) Live() int { return p.live }

// Leading reports whether the partition takes jobs.
func (p *Partition) Leading() bool { return p.leading }

// Reading is what a partition knows of a turn without reading the log.
type Reading struct {
	index.Ref
	// Turn is set if it was asked for and is in memory. Otherwise Stored is set if
	// the index is up to date with the turn. With neither, [View] gives it.
	Turn   *events.Turn
	Stored *index.Stored
}

// Read returns where a turn is in the log and, if view is true, what is known of its state.
func (p *Partition) Read(key events.Key, view bool) (r Reading, err error) {
	if t := p.turns[key]; t != nil && (t.state != nil || t.Damaged || t.dirty || t.flushing) {
		if r.Ref = t.Ref; view && t.state != nil {
			r.Turn = new(t.state.View())
		}
	} else if r.Stored, err = p.lookUp(key); r.Stored != nil {
		r.Ref = r.Stored.Ref
	}
	switch {
	case err != nil:
		return r, Unavailable(err)
	case r.Damaged:
		return r, Damaged(key)
	case len(r.Commits) == 0:
		return r, notFound(key)
	}
	return r, nil
}

func notFound(key events.Key) *events.Error {
	return events.Errorf(events.ErrNotFound, "there is no turn %q in session %q", key.Turn, key.Session)
}

// Unavailable is the answer when the log or the index fails.
func Unavailable(cause error) *events.Error {
	return events.Errorf(events.ErrUnavailable, "%v; it is safe to try again", cause)
}

// Damaged is the answer for a turn that has lost part of its log.
func Damaged(key events.Key) *events.Error {
	return events.Errorf(events.ErrDamaged, "part of the log of turn %q in session %q is lost; run turnkeeper verify", key.Turn, key.Session)
}
