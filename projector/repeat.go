package projector

import (
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// Repeats reports whether an event only says again what the turn knows, and
// the position of the event that said it first. A repeat is not logged.
func (t *Turn) Repeats(e *events.Event) (position int, repeat bool) {
	position = t.firstSaid(e)
	return position, position > 0
}

func (t *Turn) firstSaid(e *events.Event) int {
	switch e.Type {
	case events.Tick:
	case events.WorkerLost:
		if !slices.Contains(t.workers(), e.Worker) {
			return min(t.position, 1)
		}
	case events.TurnStarted:
		return min(t.position, 1)
	case events.TurnCancelled:
		return t.Stopped
	case events.Activity:
		// It has no id, so only its time can tell.
		if !e.Time.IsZero() && !e.Time.After(t.activity.time) {
			return t.activity.position
		}
	case events.InputAdded, events.InputConsumed, events.InputRequeued:
		if in := t.inputs.get(e.Input); in != nil {
			return pick(e.Type == events.InputAdded, in.Start, pick(e.Type == events.InputConsumed && in.read != 0, in.read, in.End))
		}
	case events.WaitStarted, events.WaitEnded:
		if w := t.waits.get(e.Wait); w != nil {
			return pick(e.Type == events.WaitStarted, w.Start, w.End)
		}
	case events.SendStarted, events.SendFinished:
		if s := t.Send(e.Attempt, e.Send); s != nil {
			return pick(e.Type == events.SendStarted, s.Start, pick(s.takes(e.Status), 0, s.said(e.Status)))
		}
	default:
		if a := t.attempts.get(e.Attempt); a != nil {
			return a.firstSaid(e)
		}
	}
	return 0
}

func (a *Attempt) firstSaid(e *events.Event) int {
	switch e.Type {
	case events.AttemptStarted:
		return a.Start
	case events.AttemptEnded:
		// For an attempt that counts as ended, it is new only as the sign that
		// the runtime has acted on a release or cancel.
		if a.reported == 0 && !isPending(a.Release) && !isPending(a.Cancel) {
			return a.End
		}
		return a.reported
	case events.ResponseStarted, events.ResponseEnded:
		if r := a.responses.get(e.Response); r != nil {
			return pick(e.Type == events.ResponseStarted, r.Start, r.End)
		}
	default:
		if c := a.tools.get(e.Call); c != nil {
			return pick(e.Type == events.ToolStarted, c.Start, pick(c.takes(e.Status), 0, c.said(e.Status)))
		}
	}
	return 0
}

func pick(first bool, a, b int) int {
	if first {
		return a
	}
	return b
}
