package settlement

import (
	"fmt"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// Deadline returns when the turn next needs a tick, if it needs one. A tick
// fires one timer, so ask again after stepping it.
func Deadline(t *projector.Turn) (time.Time, bool) {
	if !t.Live() {
		return time.Time{}, false
	}
	return nextTimer(t).due, true
}

type timer struct {
	name  events.Timer
	limit events.Duration
	due   time.Time
}

// arm offers a deadline. The earliest wins, and on a tie the one offered first.
func (next *timer) arm(name events.Timer, from time.Time, limit events.Duration) {
	if due := from.Add(time.Duration(limit)); next.name == "" || due.Before(next.due) {
		*next = timer{name, limit, due}
	}
}

// nextTimer finds the earliest deadline of a live turn.
func nextTimer(t *projector.Turn) (next timer) {
	p := t.Policy
	if !t.Open() {
		from := t.Close.Time
		if cancelled := t.PendingCancel().Time; cancelled.After(from) {
			from = cancelled
		}
		next.arm(events.TimerCancelLapsed, from, p.ActLimit)
		return next
	}
	if send := t.OldestInFlight(); send != nil {
		next.arm(events.TimerSendOverdue, send.Started, p.ActLimit)
	}
	next.arm(events.TimerTurnExpired, t.Started, p.TurnLimit)
	switch {
	case t.Running():
		next.armAttempt(t)
	case !t.Sending():
		next.armSettlement(t)
	}
	return next
}

// armAttempt sets the one deadline of the running attempt's state.
func (next *timer) armAttempt(t *projector.Turn) {
	switch p := t.Policy; t.Latest.State {
	case events.StateReleased, events.StateCancelled:
		next.arm(events.TimerStopOverdue, t.Quiet, p.ActLimit)
	case events.StateWaiting:
		next.arm(events.TimerWaitExpired, t.Quiet, p.WaitLimit)
	case events.StateWorking:
		next.arm(events.TimerToolOverdue, t.Quiet, p.ToolLimit)
	case events.StateAnswered:
		next.arm(events.TimerEndOverdue, t.Quiet, p.ActLimit)
	default:
		if send := t.Latest.TrailingProgress(); send != nil && !send.StallAlerted && t.Delivery() == events.DeliveryMissing {
			next.arm(events.TimerStall, t.Quiet, p.StallAfter)
		} else {
			next.arm(events.TimerIdle, t.Quiet, p.IdleLimit)
		}
	}
}

// armSettlement sets the deadlines of whatever settlement is waiting for.
func (next *timer) armSettlement(t *projector.Turn) {
	switch p, d := t.Policy, t.Awaited; {
	case t.Delivery() == events.DeliveryPending:
		next.arm(events.TimerReconcileOverdue, t.Quiet, p.ActLimit)
	case d != nil || t.WillRetry:
		if d != nil && !t.Ignored {
			next.arm(events.TimerDecisionIgnored, t.Quiet, p.ActLimit)
		} else if d != nil && d.Kind != events.Deliver && d.Kind != events.Fallback {
			next.arm(events.TimerRecoveryStale, t.Quiet, p.IdleLimit)
		}
		if t.WillRetry {
			next.arm(events.TimerRetryOverdue, t.Quiet, p.ActLimit)
		}
	case t.Latest != nil:
		next.arm(events.TimerYieldExpired, t.Quiet, p.WaitLimit)
	case !t.NeverStarted:
		next.arm(events.TimerNeverStarted, t.Quiet, p.IdleLimit)
	}
}

// fire carries out the earliest timer, if the tick has reached it.
func (s *step) fire() {
	if !s.Live() {
		return
	}
	next := nextTimer(s.Turn)
	if next.due.After(s.Now) {
		return
	}
	// The mark may restart the quiet time, so read where it began first.
	since, a := s.QuietFrom, s.Latest
	quiet := fmt.Sprintf("for %s after event %d", brief(next.limit), since)
	send := s.markTimer(next.name)

	switch next.name {
	case events.TimerSendOverdue:
		s.reconcile(send)
	case events.TimerTurnExpired:
		s.cancel(a, events.ReasonExpired, fmt.Sprintf("The turn has been open for %s, which is its limit.", brief(next.limit)), 1)
		s.closeAtOnce(events.OutcomeUnanswered, events.ReasonExpired, fmt.Sprintf("The turn had no reply within its limit of %s.", brief(next.limit)))
	case events.TimerStopOverdue:
		if a.State == events.StateReleased {
			s.countAsEnded(a, events.StatusOK)
		} else {
			s.countAsEnded(a, events.StatusTimeout)
		}
	case events.TimerWaitExpired:
		s.cancel(a, events.ReasonWaitExpired, "A wait stayed open with nothing happening "+quiet+".", since)
	case events.TimerToolOverdue:
		s.cancel(a, events.ReasonToolTimeout, "A call stayed open with nothing happening "+quiet+".", since)
	case events.TimerEndOverdue:
		s.cancel(a, events.ReasonNoEnd, "The model stopped, but the attempt did not end "+quiet+".", a.Response.End, since)
		s.countAsEnded(a, events.StatusOK)
	case events.TimerStall:
		d := because(events.Alert, events.ReasonStalled,
			fmt.Sprintf("The user was told at event %d that more is coming, and nothing happened %s.", send.Start, quiet), send.Start, since)
		d.Attempt = a.ID
		s.decide(d)
		if s.Policy.OnStall == events.OnStallResume {
			s.cancel(a, events.ReasonStalled, "The attempt stalled, and the policy says to resume it.", since)
		}
	case events.TimerIdle:
		s.cancel(a, events.ReasonIdle, "The model showed no sign of life "+quiet+".", since)
	case events.TimerReconcileOverdue:
		s.close(events.OutcomeUnknown, events.ReasonSendUnknown, "Nobody said whether the reply arrived "+quiet+".", s.PendingFinals()[0].Start, since)
	case events.TimerDecisionIgnored:
		s.decide(because(events.Alert, events.ReasonDecisionIgnored,
			fmt.Sprintf("The runtime did not carry out decision %d (%s) %s.", s.Awaited.Number, s.Awaited.Kind, quiet), s.Awaited.Cause, since))
	case events.TimerRecoveryStale:
		s.giveUp(fmt.Sprintf("No attempt carried out decision %d %s", s.Awaited.Number, quiet), "not awaited longer: the user has moved on", s.Awaited.Cause)
	case events.TimerNeverStarted:
		s.decide(because(events.Alert, events.ReasonNeverStarted, "No attempt started "+quiet+".", since))
	default: // The mark has done it all, and settlement looks again.
	}
}

// markTimer logs which timer fired, and returns the send that it concerns.
func (s *step) markTimer(name events.Timer) (send *projector.Send) {
	m := events.Mark{Kind: events.MarkTimer, Timer: name}
	switch name {
	case events.TimerSendOverdue:
		send = s.OldestInFlight()
	case events.TimerStall:
		send = s.Latest.TrailingProgress()
	case events.TimerCancelLapsed:
		m.Attempt = s.PendingCancel().Attempt
	default:
	}
	if send != nil {
		m.Attempt, m.Send = send.AttemptID(), send.ID
	}
	s.mark(m)
	return send
}

// brief writes a limit as a policy file would: 2m, not 2m0s.
func brief(limit events.Duration) string {
	switch d := time.Duration(limit); {
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	default:
		return d.String()
	}
}
