package openclaw

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// openCall is a call that has started.
type openCall struct {
	*call
	// eventID is the call's id in events. Some providers use one id many times.
	eventID string
	attempt string
	to      events.To
	order   int
}

func (t *translation) startCall(c *call, response string, later []*row) {
	t.calls++
	o := &openCall{call: c, eventID: c.id, attempt: t.attempt(), to: events.ToSource, order: t.calls}
	if c.id == "" || t.ids[c.id] {
		o.eventID = "#" + strconv.Itoa(t.calls)
	}
	t.ids[c.id], t.open[c.id] = true, o

	e := events.Event{Attempt: o.attempt, Response: response}
	if c.kind == "" {
		e.Type, e.Call, e.Name, e.Effect = events.ToolStarted, o.eventID, c.name, c.effect()
	} else {
		if c.targeted && !reachedSource(c, later) {
			o.to = events.ToOther
		}
		e.Type, e.Send, e.Kind, e.To, e.Final, e.Text = events.SendStarted, o.eventID, c.kind, o.to, c.final, c.text
	}
	t.emit(e)
}

// reachedSource looks ahead, since only a send's result says that its target
// was the source after all.
func reachedSource(c *call, later []*row) bool {
	i := slices.IndexFunc(later, func(r *row) bool { return r.role == roleResult && r.result.call == c.id })
	return i >= 0 && later[i].result.toSource
}

func (t *translation) result(r *result, later []*row) {
	o := t.open[r.call]
	if o == nil {
		return // Its call was on a broken response, or is not in this file.
	}
	delete(t.open, r.call)
	if o.kind == "" {
		t.emit(events.Event{Type: events.ToolFinished, Attempt: o.attempt, Call: o.eventID, Status: r.asTool})
	} else {
		t.emit(events.Event{Type: events.SendFinished, Attempt: o.attempt, Send: o.eventID, Status: r.asSend, Receipt: r.receipt})
	}

	told := o.kind == events.KindText && o.to == events.ToSource && r.asSend == events.StatusDelivered
	if told {
		t.posted = append(t.posted, projector.Normalize(o.text))
	}
	if o.effect() != events.EffectHousekeeping {
		t.endsUnmarked = told && o.final == nil
	}
	t.replied = t.replied || r.endsRun
	if t.running && t.replied && len(t.open) == 0 && !slices.ContainsFunc(later, isResponse) {
		t.endAfterCalls(events.StatusOK)
	}
}

// abandonSends finishes the sends that the run ended without a result for.
func (t *translation) abandonSends() {
	byOrder := func(a, b *openCall) int { return cmp.Compare(a.order, b.order) }
	for _, o := range slices.SortedFunc(maps.Values(t.open), byOrder) {
		if o.kind != "" {
			t.emit(events.Event{
				Type: events.SendFinished, Attempt: o.attempt, Send: o.eventID, Status: events.StatusUnknown,
				Meta: events.Provenance{Inferred: true}.Meta(),
			})
		}
	}
}
