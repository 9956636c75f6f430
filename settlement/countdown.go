package settlement

import (
	"cmp"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// These say when each timer runs, and for how long.

// quietFor counts from the last sign of life, if the timer is running.
func quietFor(t *projector.Turn, running bool, limit events.Duration) countdown {
	if !running {
		return countdown{}
	}
	return countdown{from: t.Quiet, limit: limit}
}

func sendInFlight(t *projector.Turn) countdown {
	if send := t.OldestInFlight(); send != nil {
		return countdown{from: send.Started, limit: t.Policy.ActLimit, send: send}
	}
	return countdown{}
}

func sinceOpening(t *projector.Turn) countdown {
	return countdown{from: t.Opened, limit: t.Policy.TurnLimit}
}

func whileStopping(t *projector.Turn) countdown {
	return quietFor(t, t.Latest.State == events.StateReleased || t.Latest.State == events.StateCancelled, t.Policy.ActLimit)
}

// whileContested spares an attempt whose worker sends heartbeats, which are its signs of life.
func whileContested(t *projector.Turn) countdown {
	if a := t.Latest; !a.Contested.IsZero() && a.Worker == "" {
		return countdown{from: a.Contested, limit: t.Policy.ActLimit}
	}
	return countdown{}
}

func whileWaiting(t *projector.Turn) countdown {
	return quietFor(t, t.Latest.State == events.StateWaiting && t.WaitsLong(), t.Policy.WaitLimit)
}

func whileWorking(t *projector.Turn) countdown {
	limit := t.Policy.ToolLimit
	if t.Latest.Worker != "" {
		limit = cmp.Or(t.Policy.WorkerToolLimit, limit)
	}
	return quietFor(t, t.Latest.State == events.StateWorking, limit)
}

func whileAnswered(t *projector.Turn) countdown {
	return quietFor(t, t.Latest.State == events.StateAnswered, t.Policy.ActLimit)
}

func afterProgress(t *projector.Turn) countdown {
	send := t.Latest.TrailingProgress()
	if t.Latest.State != events.StateThinking || send == nil || send.StallAlerted || t.Delivery() != events.DeliveryMissing {
		return countdown{}
	}
	return countdown{from: t.Quiet, limit: t.Policy.StallAfter, send: send}
}

// whileThinking also runs during a wait that should not take long.
func whileThinking(t *projector.Turn) countdown {
	state := t.Latest.State
	return quietFor(t, state == events.StateThinking || state == events.StateStalled || state == events.StateWaiting && !t.WaitsLong(), t.Policy.IdleLimit)
}

func betweenParts(t *projector.Turn) countdown {
	return quietFor(t, t.ExpectsPart() != nil && t.InFlight((*projector.Send).IsFinal) == nil, t.Policy.ActLimit)
}

func toAct(t *projector.Turn) countdown { return quietFor(t, true, t.Policy.ActLimit) }

func whileAwaited(t *projector.Turn) countdown {
	if t.Phase != events.PhaseDelivering && t.Phase != events.PhaseRecovering || t.Ignored {
		return countdown{}
	}
	return countdown{from: later(t.Quiet, t.Awaited.After), limit: t.Policy.ActLimit}
}

func whileIgnored(t *projector.Turn) countdown { return quietFor(t, t.Ignored, t.Policy.IdleLimit) }

func forWaits(t *projector.Turn) countdown {
	if t.WaitsLong() {
		return quietFor(t, true, t.Policy.WaitLimit)
	}
	return quietFor(t, true, t.Policy.IdleLimit)
}

func beforeFirstAttempt(t *projector.Turn) countdown {
	if t.Phase != events.PhaseStarting && t.Phase != events.PhaseQueued {
		return countdown{}
	}
	return forWaits(t)
}

// sinceLastWord does not run once an answer or a notice is out or on its way.
func sinceLastWord(t *projector.Turn) countdown {
	working := t.Delivery() == events.DeliveryMissing && t.Phase != events.PhaseDelivering && t.Unsent <= t.Steered && !t.NoticeStands()
	if !working || t.Channel.StatusAsked || t.Expect() != events.ExpectRequired || t.WaitsOnUser() {
		return countdown{}
	}
	return countdown{from: t.Channel.LastWord, limit: t.Policy.StatusAfter}
}

func cancelPending(t *projector.Turn) countdown {
	if d := t.Pending(events.Cancel); d != nil {
		return countdown{from: later(d.Time, t.Closure.Time), limit: t.Policy.ActLimit, attempt: d.Attempt}
	}
	return countdown{}
}

func decisionPending(t *projector.Turn) countdown {
	if d := t.Pending(events.Retract, events.FollowUp); d != nil {
		return countdown{from: d.Time, limit: t.Policy.IdleLimit}
	}
	return countdown{}
}
