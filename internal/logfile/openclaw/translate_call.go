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
	// start is its tool.started or send.started.
	start events.Event
	order int
}

func (t *translation) startCall(c *call, response string, later []*row) {
	t.calls++
	id := c.id
	if id == "" || t.ids[id] { // Some providers use one id many times.
		id = "#" + strconv.Itoa(t.calls)
	}
	var e events.Event
	if isMessageTool(c.name) {
		r := resultOf(c, later)
		e = c.send(r, t.here)
		if r.isReply && e.Final == nil && t.wrote {
			e.Final = new(true) // It is no acknowledgement: the work has been done.
		}
	}
	if e.Kind == "" {
		e = events.Event{Type: events.ToolStarted, Call: id, Name: c.name, Effect: c.effect()}
	} else {
		e.Type, e.Send = events.SendStarted, id
	}
	e.Attempt, e.Response = t.attempt(), response
	t.ids[c.id], t.open[c.id] = true, &openCall{start: e, order: t.calls}
	t.emit(e)
}

// resultOf looks ahead, since only a send's result says where it went. In older
// releases the result says little, but a copy of the post comes before it.
func resultOf(c *call, later []*row) *result {
	mirrored := false
	for _, r := range later {
		mirrored = mirrored || r.kind == rowMirror && c.text != "" && r.text == c.text
		if r.kind != rowResult || r.result.call != c.id {
			continue
		}
		if mirrored && r.result.asSend == events.StatusUnknown {
			r.result.asSend = events.StatusDelivered
		}
		r.result.toSource = r.result.toSource || mirrored
		return &r.result
	}
	return &result{}
}

func (t *translation) result(r *result, later []*row) {
	o := t.open[r.call]
	if o == nil {
		return // Its call was on a broken response, or is not in this file.
	}
	delete(t.open, r.call)
	start := &o.start
	if start.Type == events.SendStarted {
		t.emit(events.Event{Type: events.SendFinished, Attempt: start.Attempt, Send: start.Send, Status: r.sendStatus(start.Kind), Receipt: r.receipt})
	} else {
		// OpenClaw wakes the model by itself when background work ends, in a run of its own.
		detached := r.asTool == events.StatusBackground
		t.emit(events.Event{Type: events.ToolFinished, Attempt: start.Attempt, Call: start.Call, Status: r.asTool, Detached: detached})
	}
	t.finished(start, r)

	switch {
	case !t.running || len(t.open) > 0:
	case r.yields:
		t.child = "children-" + t.attempt()
		t.emit(events.Event{Type: events.WaitStarted, Wait: t.child, Kind: events.KindChild})
		t.endAttempt(events.Event{Status: events.StatusYielded})
	case t.replied && !slices.ContainsFunc(later, isResponse):
		t.endAfterCalls()
	}
}

func (t *translation) finished(start *events.Event, r *result) {
	told := start.Kind == events.KindText && start.To == events.ToSource && r.asSend == events.StatusDelivered
	if told {
		t.posted = append(t.posted, projector.Normalize(start.Text))
	}
	if start.Effect != events.EffectHousekeeping {
		t.endsUnmarked = told && start.Final == nil
		t.worked, t.lastWasTool = t.lastWasTool, start.Kind == ""
	}
	t.replied, t.wrote = t.replied || r.isReply, t.wrote || start.Effect == events.EffectWrite
}

// nested reports a send that a script made. One through the catalog is reported as its wrapper.
func (t *translation) nested(r *row) {
	parent := t.open[r.result.call]
	e := r.calls[0].send(&r.result, t.here)
	if parent == nil || parent.start.Type == events.SendStarted || e.Kind == "" {
		return
	}
	t.calls++
	e.Type, e.Attempt, e.Response, e.Send = events.SendFinished, parent.start.Attempt, parent.start.Response, "#"+strconv.Itoa(t.calls)
	e.Status, e.Receipt = r.result.sendStatus(e.Kind), r.result.receipt
	t.emit(e)
	t.finished(&e, &r.result)
}

// abandonSends finishes the sends that the run ended without a result for.
func (t *translation) abandonSends() {
	byOrder := func(a, b *openCall) int { return cmp.Compare(a.order, b.order) }
	for _, o := range slices.SortedFunc(maps.Values(t.open), byOrder) {
		if o.start.Type == events.SendStarted {
			t.emit(events.Event{Type: events.SendFinished, Attempt: o.start.Attempt, Send: o.start.Send, Status: events.StatusUnknown, Meta: inferred})
		}
	}
	clear(t.open)
}
