// Package replay runs recorded events through the same core as the service, with
// no server. It supplies the one thing a file lacks: the ticks.
package replay

import (
	"fmt"
	"iter"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// Options say how to decide.
type Options struct {
	// Policies, if set, apply to every turn. Otherwise an exported turn has its
	// recorded policy, and any other has Fallback.
	Policies *settlement.Policies
	// Fallback is the built-in default if it is nil.
	Fallback *settlement.Policies
	// Keep, if set, picks the turns to replay.
	Keep func(events.Key) bool
	// NoLog leaves each turn's Log empty, which saves most of the memory.
	NoLog bool
	// Logged, if set, is shown whole steps of one turn once they are decided for
	// good. It must not keep the slice.
	Logged func(steps []events.Record)
}

// Files replays files as one log, and returns its turns in order of first
// appearance. After an error it also returns the turns as far as they were read.
func Files(paths []string, read logfile.Options, o Options) ([]*Turn, error) {
	r := New(o)
	read.Borrow = o.NoLog
	for _, path := range paths {
		if err := r.AddAll(logfile.Read(path, read)); err != nil {
			turns, _ := r.Turns() // The first error is the one to report.
			return turns, err
		}
	}
	return r.Turns()
}

// Replayer decides the turns of a stream of records.
type Replayer struct {
	options Options
	byKey   map[events.Key]*Turn
	turns   []*Turn
	last    *Turn
	scratch []events.Record
	// spare are held events that nothing refers to any more.
	spare []*events.Event
}

// New returns a Replayer that has seen nothing.
func New(o Options) *Replayer {
	if o.Fallback == nil {
		o.Fallback = settlement.DefaultPolicies()
	}
	return &Replayer{options: o, byKey: map[events.Key]*Turn{}}
}

// AddAll adds records until they end or one fails.
func (r *Replayer) AddAll(records iter.Seq2[events.Record, error]) error {
	for record, err := range records {
		if err == nil {
			err = r.Add(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Add takes the next record. It changes the record's event, and keeps it unless
// the options say NoLog.
func (r *Replayer) Add(record events.Record) error {
	key := record.Key()
	if r.last == nil || r.last.Key != key {
		if r.options.Keep != nil && !r.options.Keep(key) {
			return nil
		}
		if r.last = r.byKey[key]; r.last == nil {
			r.last = newTurn(key)
			r.byKey[key], r.turns = r.last, append(r.turns, r.last)
		}
	}
	return inTurn(key, r.add(r.last, record))
}

// Turns returns the turns so far, in order of first appearance.
func (r *Replayer) Turns() ([]*Turn, error) {
	var turns []*Turn
	var first error
	for _, t := range r.turns {
		if err := inTurn(t.Key, r.finish(t)); first == nil {
			first = err
		}
		if t.state.Len() > 0 {
			turns = append(turns, t)
		}
	}
	return turns, first
}

func inTurn(key events.Key, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("replay turn %q: %w", key.Turn, err)
}
