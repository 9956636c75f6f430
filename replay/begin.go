package replay

import (
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// begin takes the events of a turn whose beginning is not yet certain.
//
// The first event waits, since a recorded policy may follow it. Events with no
// time are stepped, but held for as long as the turn has timers: if a time then
// turns up they are stepped again from it, or every deadline would have passed.
func (r *Replayer) begin(t *Result, e *events.Event) error {
	if len(t.held) == 0 {
		r.hold(t, e)
		return nil
	}
	if at := timeOf(e); !at.IsZero() || !timeOf(t.held[0]).IsZero() {
		if err := r.stepHeld(t, at); err != nil {
			return err
		}
		r.commit(t)
		return r.step(t, e)
	}
	if t.state.Len() == 0 {
		if err := r.stepHeld(t, time.Time{}); err != nil {
			return err
		}
	}
	err := r.step(t, r.hold(t, e))
	if !t.state.Live() {
		r.commit(t)
	}
	return err
}

// finish accepts a turn's beginning as it stands, since nothing more follows.
func (r *Replayer) finish(t *Result) (err error) {
	if len(t.held) == 0 {
		return nil
	}
	if t.state.Len() == 0 {
		err = r.stepHeld(t, time.Time{})
	}
	r.commit(t)
	return err
}

// stepHeld steps the held events from the start, at firstKnown if they have no time.
func (r *Replayer) stepHeld(t *Result, firstKnown time.Time) error {
	if t.state.Len() > 0 {
		t.state, t.Log = projector.New(t.Key), nil
	}
	first := t.held[0]
	if timeOf(first).IsZero() {
		first.At = firstKnown
	}
	if t.Exported {
		t.AsRecorded = r.options.Policies == nil
		if !t.AsRecorded {
			given, err := r.options.Policies.For(first.Policy)
			t.AsRecorded = err == nil && given == *t.recorded
		}
	}
	for _, e := range t.held {
		if err := r.step(t, e); err != nil {
			return err
		}
	}
	return nil
}

// hold keeps a copy of an event, which the reader may use again.
func (r *Replayer) hold(t *Result, e *events.Event) *events.Event {
	var kept *events.Event
	if n := len(r.spare) - 1; n >= 0 {
		kept, r.spare = r.spare[n], r.spare[:n]
	} else {
		kept = new(events.Event)
	}
	t.held = append(t.held, copyEvent(kept, e))
	return kept
}

// copyEvent makes to a copy of e that shares nothing with the reader's buffers.
func copyEvent(to, e *events.Event) *events.Event {
	meta := to.Meta[:0]
	*to = *e
	if e.Meta != nil {
		meta = append(meta, e.Meta...)
		to.Meta = meta
	}
	return to
}

// commit makes the steps so far final.
func (r *Replayer) commit(t *Result) {
	if r.options.Logged != nil {
		r.options.Logged(t.Log)
	} else if r.options.NoLog {
		r.spare = append(r.spare, t.held...)
	}
	t.held = nil
	if r.options.NoLog {
		t.Log = nil
	}
}
