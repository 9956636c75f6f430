package replay

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// Options say how to read and decide. The zero value is ready.
type Options struct {
	// Read says what the files or events leave unsaid.
	Read ReadOptions
	// Policies, if set, apply to every turn. Otherwise an exported turn has its
	// recorded policy, and any other has Fallback.
	Policies *settlement.Policies
	// Fallback is the built-in default if it is nil.
	Fallback *settlement.Policies
	// Keep, if set, picks the turns to replay.
	Keep func(events.Key) bool
	// NoLog leaves each turn's Log empty, which saves most of the memory.
	NoLog bool
	// Once tells [Summarize] that its records cannot be read twice, as those of a
	// pipe cannot. It then keeps every turn in memory.
	Once bool
	// Cores is how many turns [Summarize] may decide at once. It defaults to 1.
	Cores int
	// Logged, if set, is shown whole steps of one turn once they are decided for
	// good. It must not keep the slice.
	Logged func(steps []events.Record)
}

// Replayer decides the turns of a stream of records.
type Replayer struct {
	options Options
	byKey   map[events.Key]*Result
	results []*Result
	last    *Result
	scratch []events.Record
	// spare are held events that nothing refers to any more.
	spare []*events.Event
}

// New returns a Replayer that has seen nothing.
func New(o Options) *Replayer {
	if o.Fallback == nil {
		o.Fallback = settlement.DefaultPolicies()
	}
	return &Replayer{options: o, byKey: map[events.Key]*Result{}}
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
		r.last = r.byKey[key]
		if r.last == nil {
			if r.options.Keep != nil && !r.options.Keep(key) {
				return nil
			}
			r.last = newResult(key)
			r.byKey[key], r.results = r.last, append(r.results, r.last)
		}
	}
	return inTurn(key, r.add(r.last, record))
}

// Results returns the turns so far, in order of first appearance.
func (r *Replayer) Results() ([]*Result, error) {
	var turns []*Result
	var first error
	for _, t := range r.results {
		first = cmp.Or(first, inTurn(t.Key, r.finish(t)))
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
