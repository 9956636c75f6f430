package replay

import (
	"iter"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// Result is one replayed turn.
type Result struct {
	Key events.Key
	// Log is what a service would have logged for these events.
	Log []events.Record
	// Exported is true if the file was a service's export, and Recorded then
	// holds the decisions that the service made.
	Exported bool
	Recorded []events.Decision
	// AsRecorded is true if such a turn was replayed under its recorded policy.
	AsRecorded bool

	// index is the turn's place in its shard, under [Summarize].
	index    int
	state    *projector.Turn
	recorded *events.Policy
	// held are copies of the first events, while they may have to be stepped again.
	held []*events.Event
}

func newResult(key events.Key) *Result { return &Result{Key: key, state: projector.New(key)} }

// View returns the turn as queries show it, judged as a recording that is over.
func (t *Result) View() events.Turn {
	view := t.state.View()
	view.JudgeRecording()
	return view
}

// Views yields the view of each turn.
func Views(turns []*Result) iter.Seq[events.Turn] {
	return func(yield func(events.Turn) bool) {
		for _, t := range turns {
			if !yield(t.View()) {
				return
			}
		}
	}
}

// Until returns the turn as it stood after the event at a position. It needs the Log.
func (t *Result) Until(position int) (*Result, error) {
	cut := newResult(t.Key)
	for _, r := range t.Log {
		if r.Event != nil && r.Event.Position > position {
			break
		}
		if err := cut.state.Apply(r); err != nil {
			return nil, err
		}
		cut.Log = append(cut.Log, r)
	}
	return cut, nil
}

func (r *Replayer) add(t *Result, record events.Record) error {
	started := t.state.Len() > 0
	switch e := record.Event; {
	case record.Decision != nil:
		if record.Decision.Number == len(t.Recorded)+1 { // The same export may be given twice.
			t.Recorded = append(t.Recorded, *record.Decision)
		}
	case record.Mark != nil:
		if record.Mark.Kind == events.MarkPolicy && record.Mark.Policy != nil && !started {
			t.recorded, t.Exported = record.Mark.Policy, true
		}
	case started && len(t.held) == 0:
		return r.step(t, e)
	default:
		return r.begin(t, e)
	}
	return nil
}

func timeOf(e *events.Event) time.Time {
	if e.At.IsZero() {
		return e.Time
	}
	return e.At
}

// step puts in a tick at each deadline up to the event, and then steps it. Under
// its recorded policy an export has the ticks that really happened, so it gets
// no others. Under another policy they only say how far time had come.
func (r *Replayer) step(t *Result, e *events.Event) error {
	if t.AsRecorded && 0 < e.Position && e.Position <= t.state.Len() {
		return nil // The same export, given again.
	}
	e.At = timeOf(e)
	for !t.AsRecorded {
		due, armed := settlement.Deadline(t.state)
		if !armed || due.After(e.At) {
			break
		}
		if err := r.decide(t, &events.Event{Type: events.Tick, Session: e.Session, Turn: e.Turn, At: due, Time: due}); err != nil {
			return err
		}
	}
	if e.Type == events.Tick && t.Exported && !t.AsRecorded {
		return nil
	}
	return r.decide(t, e)
}

func (r *Replayer) decide(t *Result, e *events.Event) (err error) {
	r.scratch, err = settlement.Step(t.state, e, r.policiesFor(t), r.scratch[:0])
	show, tentative := r.options.Logged != nil, len(t.held) > 0
	if !r.options.NoLog || show && tentative {
		t.Log = append(t.Log, r.scratch...)
	}
	if show && !tentative {
		r.options.Logged(r.scratch)
	}
	return err
}

func (r *Replayer) policiesFor(t *Result) *settlement.Policies {
	switch {
	case r.options.Policies != nil:
		return r.options.Policies
	case t.Exported && t.state.Len() == 0:
		return settlement.Only(*t.recorded)
	default:
		return r.options.Fallback
	}
}
