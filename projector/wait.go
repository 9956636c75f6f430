package projector

import (
	"cmp"

	"github.com/turnkeeper/turnkeeper/events"
)

// Wait is a pause for something outside the model loop.
type Wait struct {
	ID         string
	Kind       events.Kind
	Start, End int
}

// Waiting reports whether any wait is open.
func (t *Turn) Waiting() bool { return t.openWaits > 0 }

func (t *Turn) applyWait(e *events.Event) {
	w := t.waits.get(e.Wait)
	if w == nil {
		w = &Wait{ID: e.Wait, Kind: cmp.Or(e.Kind, events.KindApproval), Start: t.position}
		t.waits.add(w.ID, w)
		t.openWaits++
	}
	if e.Type == events.WaitEnded {
		t.endWait(w)
	}
}

func (t *Turn) endWait(w *Wait) {
	if w.End != 0 {
		return
	}
	w.End = t.position
	t.openWaits--
	if w.Kind != events.KindCompaction {
		t.hear(News{Type: events.WaitEnded})
	}
}
