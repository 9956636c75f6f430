package projector

import (
	"cmp"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// Wait is a pause for something outside the model loop.
type Wait struct {
	ID         string
	Kind       events.Kind
	Start, End int

	detached bool
	// asked is true once a text has reached the user during the wait, and
	// unasked while the last one before that failed.
	asked, unasked bool
}

// onUser reports whether the wait is for a person who knows that they are asked.
func (w *Wait) onUser() bool {
	return (w.Kind == events.KindApproval || w.Kind == events.KindQuestion) && !w.unasked
}

func (w *Wait) owesReport() bool { return w.Kind == events.KindChild && !w.detached }

// Waiting reports whether any wait is open.
func (t *Turn) Waiting() bool { return len(t.openWaits) > 0 }

// WaitsOnUser reports whether the next move is the user's.
func (t *Turn) WaitsOnUser() bool { return slices.ContainsFunc(t.openWaits, (*Wait).onUser) }

// WaitsLong reports whether a wait is open that may rightly take hours: for a
// person, a child or another turn.
func (t *Turn) WaitsLong() bool { return t.WaitsOnUser() || t.waitsOn(events.KindChild) || t.Queued() }

// Queued reports whether the turn waits behind another.
func (t *Turn) Queued() bool { return t.waitsOn(events.KindQueued) }

func (t *Turn) waitsOn(kind events.Kind) bool {
	return slices.ContainsFunc(t.openWaits, func(w *Wait) bool { return w.Kind == kind })
}

func (t *Turn) applyWait(e *events.Event) {
	w := t.waits.get(e.Wait)
	if w == nil {
		w = &Wait{ID: e.Wait, Kind: cmp.Or(e.Kind, events.KindApproval), Start: t.position}
		t.waits.add(w.ID, w)
		t.openWaits = append(t.openWaits, w)
		// The question may have been sent just before.
		if s := t.delivery.lastText; s != nil && (t.Latest == nil || t.Latest.Response == nil || s.Start > t.Latest.Response.Start) {
			w.unasked = s.Failed()
		}
	}
	w.detached = w.detached || e.Detached
	if e.Type == events.WaitEnded {
		t.endWait(w)
	} else if w.onUser() {
		t.resolve(t.Pending(events.StatusLine))
	}
	t.noteLife(t.Latest)
}

// noteQuestion takes a text to the user for the question of each open wait that has had none.
func (t *Turn) noteQuestion(s *Send) {
	for _, w := range t.openWaits {
		if !w.asked || s.Status == events.StatusBounced {
			w.asked, w.unasked = s.Delivered(), s.Failed()
		}
	}
}

func (t *Turn) endWaits(kinds ...events.Kind) {
	for _, w := range slices.Clone(t.openWaits) {
		if slices.Contains(kinds, w.Kind) {
			t.endWait(w)
		}
	}
}

func (t *Turn) endWait(w *Wait) {
	if w.End != 0 {
		return
	}
	w.End = t.position
	t.openWaits = slices.DeleteFunc(t.openWaits, func(open *Wait) bool { return open == w })
	switch {
	case w.Kind == events.KindCompaction || w.Kind == events.KindQueued:
		return
	case w.onUser():
		t.Channel.LastWord = t.Now
	case w.owesReport():
		t.noteWorkEnded(events.Work{Wait: w.ID})
	}
	t.learn(News{Type: events.WaitEnded})
}
